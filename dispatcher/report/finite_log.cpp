#include "dispatcher/report/finite_log.h"

#include <ATen/ops/zeros.h>
#include <c10/core/InferenceMode.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <utility>

#include "dispatcher/precision/unscale.h"
#include "dispatcher/report/exit_report.h"
#include "dispatcher/state/phase.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/forks.h"

namespace dropcast::check {
namespace {

constexpr int kFlags = 16384;

struct Logs {
  std::mutex mutex;
  std::vector<std::shared_ptr<FiniteLog>> all;
  std::optional<NonFinite> first;
};

// A forked child cannot read its parent's flags.
Logs& logs() {
  return per_process<Logs>();
}

bool fills_its_storage(const at::Tensor& tensor) {
  return tensor.is_non_overlapping_and_dense() && tensor.nbytes() == storage_of(tensor).nbytes();
}

void consider(const NonFinite& found) {
  const auto rank = [](const NonFinite& each) {
    return std::pair(!each.does_harm, each.event.order);
  };
  const std::lock_guard lock(logs().mutex);
  if (!logs().first || rank(found) < rank(*logs().first)) logs().first = found;
}

// Follows each Inf or NaN from call to call. Many are made on purpose, and masked soon after.
void search(std::span<const Event> events, const float* flags) {
  const auto is_raised = [&](int flag) { return flags[flag] != 0; };
  const auto has_bad_input = [&](const Event& event) {
    return std::any_of(event.input_flags.begin(), event.input_flags.end(), is_raised);
  };
  std::unordered_map<int, const Event*> causes;  // by flag
  for (auto event = events.begin(); event != events.end(); ++event) {
    if (!is_raised(event->result_flag) || event->has_infinite_number) continue;
    const Event* cause = has_bad_input(*event) ? nullptr : &*event;
    for (const int flag : event->input_flags) {
      if (cause == nullptr && causes.contains(flag)) cause = causes[flag];
    }
    if (event->node) {
      bool is_masked = false;
      for (auto later = event + 1; later != events.end() && later->node == event->node; ++later) {
        is_masked = is_masked || (has_bad_input(*later) && !is_raised(later->result_flag));
      }
      if (cause == &*event && !is_masked) return consider({*event, true, true});
    } else if (cause != nullptr) {
      causes[event->result_flag] = cause;
      const bool does_harm = event->is_layer || event->is_scalar || cause->dtype == Dtype::Half;
      consider({*cause, true, does_harm});
      if (does_harm) return;
    } else if (event->is_layer) {
      return consider({*event, false, true});
    }
  }
}

}  // namespace

FiniteLog::FiniteLog(c10::Device device) : device_(device) {
  start_again();
  if (device.is_cuda()) write_exit_report_before_cuda_ends();
}

FiniteLog& FiniteLog::of_this_thread(c10::Device device, size_t flags) {
  std::vector<std::shared_ptr<FiniteLog>>& own = this_thread().finite_logs;
  if (std::exchange(this_thread().owner_of_logs, &logs()) != &logs()) own.clear();
  for (const auto& log : own) {
    if (log->device_ != device) continue;
    // A value is followed only until the flags are read. So they are read early during an
    // optimizer's step, when no value is on its way through the model.
    const size_t reserve = inside_optimizer_step() ? kFlags / 2 : 0;
    if (log->next_flag_ + flags + reserve > kFlags) {
      log->read_flags();
      log->start_again();
    }
    return *log;
  }
  own.push_back(std::make_shared<FiniteLog>(device));
  std::vector<std::shared_ptr<FiniteLog>> of_ended_threads;
  {
    const std::lock_guard lock(logs().mutex);
    for (auto& log : logs().all) {
      if (log.use_count() == 1) of_ended_threads.push_back(std::move(log));
    }
    std::erase(logs().all, nullptr);
    logs().all.push_back(own.back());
  }
  for (const auto& log : of_ended_threads) log->read_flags();
  return *own.back();
}

std::optional<NonFinite> FiniteLog::first_non_finite() {
  std::unique_lock lock(logs().mutex);
  const auto all = logs().all;
  lock.unlock();
  try {
    for (const auto& log : all) log->read_flags();
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch)
    // The device has failed, and what was read before still stands.
  }
  lock.lock();
  return logs().first;
}

void FiniteLog::forget_events() {
  const std::lock_guard lock(logs().mutex);
  logs().first.reset();
  for (const auto& log : logs().all) {
    const std::lock_guard log_lock(log->mutex_);
    log->events_.clear();
  }
}

const FiniteLog::Known* FiniteLog::known(const at::Tensor& tensor) const {
  const auto found = known_.find(storage_of(tensor).unsafeGetStorageImpl());
  return found != known_.end() && found->second.version == version_of(tensor) ? &found->second
                                                                              : nullptr;
}

void FiniteLog::remember(const at::Tensor& tensor, int flag, const Site* origin) {
  if (!fills_its_storage(tensor) || !is_private(storage_of(tensor))) return forget(tensor);
  known_.insert_or_assign(
      storage_of(tensor).unsafeGetStorageImpl(),
      Known{storage_of(tensor).getWeakStorageImpl(), version_of(tensor), flag, origin});
}

void FiniteLog::forget(const at::Tensor& written) {
  if (storage_of(written)) known_.erase(storage_of(written).unsafeGetStorageImpl());
}

int FiniteLog::flag_of_input(const at::Tensor& tensor) {
  if (const Known* const entry = known(tensor)) return entry->flag;
  flag_if_not_finite(as_stored(tensor), flags_, next_flag_);
  if (fills_its_storage(tensor)) remember(tensor, next_flag_, nullptr);
  return next_flag_++;
}

const Site* FiniteLog::origin_of(const at::Tensor& tensor) const {
  const Known* const entry = known(tensor);
  return entry != nullptr ? entry->origin : nullptr;
}

void FiniteLog::add(Event event, at::TensorList results, const Site* origin) {
  static std::atomic<int64_t> count{0};
  event.order = count.fetch_add(1, std::memory_order_relaxed);
  event.result_flag = next_flag_++;
  for (const at::Tensor& result : results) {
    flag_if_not_finite(as_stored(result), flags_, event.result_flag);
    remember(result, event.result_flag, origin);
  }
  const std::lock_guard lock(mutex_);
  events_.push_back(std::move(event));
}

void FiniteLog::read_flags() {
  std::unique_lock lock(mutex_);
  const at::Tensor flags = flags_;
  const std::vector<Event> events = events_;
  lock.unlock();
  if (events.empty()) return;
  wait_for(device_);
  const BareOperators bare;
  search(events, flags.cpu().const_data_ptr<float>());
}

void FiniteLog::start_again() {
  const c10::InferenceMode lasting(false);
  const BareOperators bare;
  at::Tensor flags = at::zeros({kFlags}, at::TensorOptions(device_).dtype(c10::kFloat));
  wait_for(device_);  // other streams will write to them
  known_.clear();
  next_flag_ = 0;
  const std::lock_guard lock(mutex_);
  std::swap(flags_, flags);
  events_.clear();
}

}  // namespace dropcast::check
