#include "dispatcher/lazy/window.h"

#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include "dispatcher/launch/early_reads.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/engine.h"
#include "dispatcher/lazy/list_writes.h"
#include "dispatcher/plan/sites.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/phase.h"
#include "dispatcher/torch/cuda_events.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/gradient_sums.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast::lazy {
namespace {

std::atomic<FusionLevel> current_level{FusionLevel::off};
std::atomic<bool> names_lines{false};
// Written once, before any operator is recorded.
bool sees_memory = false;
bool sees_cuda = false;

void finish_before_use(c10::StorageImpl& storage) {
  if (this_thread().only_makes_views) return;
  const Engine::Access engine;
  Value* const pending = engine->graph.contents_of(&storage).pending;
  if (pending != nullptr && !engine.is_nested()) engine->compute(*pending, Flush::read);
}

void finish_before_write(c10::StorageImpl& storage) {
  const Engine::Access engine;
  if (!engine.is_nested()) engine->compute_readers_of(storage);
}

// Inside a capture, nothing could be ordered afterwards.
void finish_before_wait() {
  flush(is_any_capture_under_way() ? Extent::all : Extent::owed);
}

constexpr std::array kTallied{&SiteFacts::flushes, &SiteFacts::ended_segments,
                              &SiteFacts::missed_segments};

Tally tally() {
  const auto [interruptions, misses] = replay::setbacks();
  return {this_thread().flushes, interruptions, misses};
}

bool may_defer_sum(const at::Tensor& gradient) {
  return is_open_for_tensor(gradient) && is_worth_it(gradient.numel(), kSmallestFused);
}

}  // namespace

void watch_memory(void (*before_foreign_use)(const c10::Storage&)) {
  sees_memory = internals::install_storage_barrier(
      {finish_before_use, finish_before_write, before_foreign_use});
}

void install() {
  watch_list_writes();
  sees_cuda = internals::call_before_cuda_waits(finish_before_wait) &&
              internals::extend_storage_barrier_to_cuda();
  names_lines = options().wants_report();
  internals::sum_gradients_out_of_place(may_defer_sum);
  set_level(options().fusion);
}

void set_level(FusionLevel level) {
  current_level = level;
  flush(Extent::unbacked);
}

void name_lines() {
  names_lines = true;
}

FusionLevel level() {
  return current_level.load(std::memory_order_relaxed);
}

bool is_open_for(c10::DispatchKeySet keys) {
  const FusionLevel chosen = level();
  const bool on_gpu = keys.has_backend(c10::BackendComponent::CUDABit);
  if (chosen == FusionLevel::off || (!on_gpu && chosen != FusionLevel::always)) return false;
  // A kernel's helper threads do not share its guard, but are just as much inside it.
  const bool is_safe = on_gpu ? sees_cuda : !at::in_parallel_region();
  return is_safe && Job::knows(Fact::sees_addresses) && sees_memory && only_ordinary(keys) &&
         thread_mode().serves(on_gpu ? c10::kCUDA : c10::kCPU);
}

bool is_open_for_tensor(const at::Tensor& tensor) {
  return is_open_for(tensor.key_set() | internals::thread_keys().included());
}

bool may_defer(const at::Tensor& tensor) {
  return is_open_for_tensor(tensor) && is_plain(tensor);
}

void Glance::add(const at::Tensor& tensor) {
  largest = std::max(largest, tensor.numel());
  const c10::Storage& storage = storage_of(tensor);
  has_pending =
      has_pending || (storage && internals::is_held_back(*storage.unsafeGetStorageImpl()));
}

void Offer::begin(c10::function_ref<Glance()> glance) {
  replay::begin_operator();
  if (!is_open_for(keys_)) return;
  if (names_lines.load(std::memory_order_relaxed)) before_ = tally();
  const Fusing& fusing = plan_.fusing;
  if (fusing.way == Fusing::Way::never) {
    if (plan_.only_reads && glance().has_pending) keys_ = keys_.add(kWindowKey);
    return note_other_work();
  }
  // Spares a small model the cost of being declined.
  if (const auto [largest, has_pending] = glance();
      !has_pending && !is_worth_it(largest, kSmallestFused)) {
    return;
  }
  if (fusing.way == Fusing::Way::itself) keys_ = keys_.add(kWindowKey);
  // Parts find their keys afresh. So do a conversion when it picks its device, and the copy that
  // autograd makes of what is about to be overwritten.
  c10::impl::PODLocalDispatchKeySet& thread = internals::thread_keys();
  const bool has_parts = fusing.way == Fusing::Way::by_parts ||
                         fusing.row->as == FusedAs::conversion ||
                         (fusing.is_in_place && fusing.row->as == FusedAs::arithmetic &&
                          !fusing.is_list && c10::GradMode::is_enabled());
  includes_key_ = has_parts && !thread.included().has(kWindowKey);
  if (includes_key_) thread.set_included(thread.included().add(kWindowKey));
}

void Offer::end() noexcept {
  if (includes_key_) c10::impl::tls_set_dispatch_key_included(kWindowKey, false);
  if (!before_ || std::uncaught_exceptions() > 0) return;
  const Tally now = tally();
  if (now == *before_) return;
  const Site& site = current_site(plan_.name);
  for (size_t i = 0; i < now.size(); ++i)
    add_count(site, kTallied.at(i), now.at(i) - before_->at(i));
}

RoundResult::RoundResult() {
  this_thread().rounds_result = true;
}

RoundResult::~RoundResult() {
  this_thread().rounds_result = false;
}

OnlyViews::OnlyViews(const at::Tensor& viewed) {
  const c10::Storage& storage = storage_of(viewed);
  if (!storage || !internals::is_held_back(*storage.unsafeGetStorageImpl()) || !is_plain(viewed) ||
      operators_are_observed()) {
    return;
  }
  bool& flag = this_thread().only_makes_views;
  if (!std::exchange(flag, true)) flag_ = &flag;
}

void before_use(const c10::Storage& storage) {
  c10::StorageImpl& used = *storage.unsafeGetStorageImpl();
  if (internals::is_held_back(used)) finish_before_use(used);
}

void before_write(const c10::Storage& storage) {
  c10::StorageImpl& written = *storage.unsafeGetStorageImpl();
  if (internals::has_write_check(written)) finish_before_write(written);
}

// A step's lists of temporaries are better never stored, and the step will soon end.
void note_other_work() {
  if (!Engine::has_young() || (inside_optimizer_step() && !c10::GradMode::is_enabled())) return;
  const Engine::Access engine;
  if (engine.is_nested()) return;
  engine->graph.note_other_operator();
  engine->review_old();
}

void end_step() {
  if (!Engine::has_young()) return;
  const Engine::Access engine;
  if (!engine.is_nested()) engine->review_all(Flush::step);
}

void compute_scalars() {
  if (!Engine::has_awaited()) return;
  const Engine::Access engine;
  if (!engine.is_nested()) engine->compute_small(early_reads::kScalarBytes);
}

void flush(Extent extent) {
  if (!Engine::has_awaited() || this_thread().waits_for_itself) return;
  const Engine::Access engine;
  if (engine.is_nested()) return;
  engine->compute_all(Flush::wait, extent);
  ++engine->graph.waits;
}

Statistics statistics() {
  const Engine::Access engine;
  const runtime::CodeStore::Counts kernels = compile_counts();
  return {engine->recorded_operators, engine->windows,
          engine->launches,           engine->schedules.schedules_planned(),
          kernels.compiled,           kernels.loaded,
          kernels.compile_seconds,    engine->flushes};
}

Health health() {
  const bool has_gpu = at::Context::hasCUDA();
  if (has_gpu) at::globalContext().lazyInitDevice(c10::kCUDA);
  Health found;
  if (level() == FusionLevel::off) {
    found.why_off = "DROPCAST_FUSION is off";
  } else if (!has_gpu) {
    found.why_off = "there is no GPU";
  } else if (!sees_memory || !sees_cuda) {
    found.problems.emplace_back("this libtorch could not be patched, so nothing is fused");
  } else {
    for (const c10::Device gpu : visible_gpus()) {
      const std::string& problem = problem_on(gpu);
      if (!problem.empty()) found.problems.push_back(problem);
    }
  }
  found.cache_folder = code_store().cache().folder();
  found.cache_problem = code_store().cache().problem();
  return found;
}

}  // namespace dropcast::lazy
