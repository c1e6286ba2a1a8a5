#include "dispatcher/report/check.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "dispatcher/report/node_sites.h"
#include "dispatcher/report/samples.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::check {
namespace {

// A call with more tensors than this is an optimizer's, or a `cat` that computes nothing.
constexpr size_t kMostInputs = 64;

std::atomic<bool> is_checking{false};
std::atomic<bool> has_checked{false};

bool is_checkable(const at::Tensor& tensor, c10::Device device) {
  return is_castable(tensor.scalar_type()) && is_plain(tensor) && tensor.device() == device &&
         has_memory(tensor) && !is_number(tensor);
}

}  // namespace

bool is_on() {
  return is_checking.load(std::memory_order_relaxed);
}

void set_on(bool on) {
  if (is_checking.exchange(on) == on) return;
  if (on) {
    has_checked = true;
    Job::hold_slow_path();
  } else {
    Job::release_slow_path();
  }
}

bool has_been_on() {
  return has_checked;
}

void forget_findings() {
  forget_samples();
  FiniteLog::forget_events();
}

Watch::Watch(Call& call, c10::DispatchKeySet keys) : call_(call) {
  size_t count = 0;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    if (tensor.is_cuda()) device_ = tensor.device();
    ++count;
  });
  if (count == 0 || operators_are_observed() ||
      (device_.is_cuda() && is_capturing(current_stream(device_)))) {
    return;
  }
  FiniteLog& log = FiniteLog::of_this_thread(device_, kMostInputs + 1);
  if (count > kMostInputs || !is_watched(keys)) {
    call.visit([&](const Slot& slot, const at::Tensor& tensor) {
      if (slot.written) log.forget(tensor);
    });
    return;
  }
  log_ = &log;
  first_node_ = internals::next_node_position().sequence;
  gather_inputs();
  if (call.plan().writes) flag_inputs();
  if (may_sample(call)) arguments_ = call.save_arguments();
}

bool Watch::is_watched(c10::DispatchKeySet keys) {
  const Plan& plan = call_.plan();
  const Form form = plan.policy.form;
  if (!only_ordinary(keys) || call_.dtypes().has_complex || form == Form::per_index ||
      form == Form::like || form == Form::collective || form == Form::view) {
    return false;
  }
  // A recomputation only repeats what has been watched.
  event_.node = internals::running_node_position();
  return !event_.node || (!plan.is_routine_in_backward && call_.context().phase != Phase::forward);
}

void Watch::gather_inputs() {
  const Plan& plan = call_.plan();
  const auto note_number = [&](double number) {
    event_.has_infinite_number = event_.has_infinite_number || !std::isfinite(number);
  };
  for (uint32_t i = 0; i < plan.argument_count; ++i) {
    if (call_.argument(i).isDouble()) note_number(call_.argument(i).toDouble());
  }
  call_.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (!is_checkable(tensor, device_)) {
      if (tensor.is_cpu() && tensor.dim() == 0 && tensor.is_floating_point())
        note_number(tensor.item<double>());
      return;
    }
    if (slot.written) written_.push_back(tensor);
    if (slot.role != Role::mask && (!slot.written || !plan.writes_to_out))
      inputs_.push_back(tensor);
    const Site* const origin = is_rounded(tensor) ? log_->origin_of(tensor) : nullptr;
    if (origin != nullptr) event_.origins.push_back(origin);
  });
}

void Watch::flag_inputs() {
  for (const at::Tensor& input : inputs_) event_.input_flags.push_back(log_->flag_of_input(input));
}

Site& Watch::find_site() {
  if (event_.node) {
    Site* const forward = site_of(*event_.node);
    return forward != nullptr ? *forward : site_with_no_line(call_.plan().name);
  }
  Site& site = current_site(call_.plan().name);
  const internals::GraphPosition end = internals::next_node_position();
  for (uint64_t sequence = first_node_; sequence < end.sequence; ++sequence) {
    remember_site_of({end.thread, sequence}, site);
  }
  return site;
}

void Watch::finish() {
  if (log_ == nullptr) return;
  c10::SmallVector<at::Tensor, 2> results(written_.begin(), written_.end());
  call_.visit_results([&](const at::Tensor& result) {
    const auto is_alias = [&](const at::Tensor& other) {
      return is_same_storage(storage_of(other), storage_of(result));
    };
    if (!is_checkable(result, device_) || std::any_of(inputs_.begin(), inputs_.end(), is_alias) ||
        std::any_of(written_.begin(), written_.end(), is_alias)) {
      return;
    }
    // Only the first result is checked, since further ones may be scratch space that nothing has
    // written. A layer's further results are its state, so they are checked too.
    if (results.empty() || call_.plan().layer_form) results.push_back(result);
  });
  if (results.empty()) return;
  event_.dtype = results[0].scalar_type();
  // Scaled gradients are meant to overflow now and then.
  if (event_.node && event_.dtype == Dtype::Half) {
    for (const at::Tensor& tensor : written_) log_->forget(tensor);
    return;
  }
  if (!call_.plan().writes) flag_inputs();
  Site& site = find_site();
  event_.site = &site;
  event_.is_scalar = results[0].dim() == 0;
  event_.is_layer = call_.plan().layer_form.has_value();
  const auto origins = event_.origins;
  const bool is_backward = event_.node.has_value();
  const Site* const origin = call_.is_lowered() ? &site : origins.empty() ? nullptr : origins[0];
  log_->add(std::move(event_), results, origin);

  if (call_.is_lowered() && !is_backward) note_layer(site);
  const bool is_affected = call_.is_lowered() || std::ranges::any_of(inputs_, is_rounded);
  if (!arguments_ || !is_affected || !is_due(site.calls_to_sample++)) return;
  if (const std::optional<Sample> sample = error_of(call_, *arguments_)) {
    note_sample(site, *sample, {origins.begin(), origins.end()});
  }
}

}  // namespace dropcast::check
