#include "dispatcher/intercept/training_loop.h"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/launch/early_reads.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/foreign_readers.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/layer_record.h"
#include "dispatcher/precision/passes.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/phase.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/state/scopes.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/direct_pass.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/weights/sharded_weights.h"

namespace dropcast::training_loop {
namespace {

const void* region_of(const c10::IValue& handle) {
  return handle.isObject() ? handle.internalToPointer() : nullptr;
}

// If this thread is working for a backward pass, passes that on and returns true.
bool notice_backward_pass() {
  const int pass = internals::backward_pass_id();
  if (pass < 0) return false;
  note_backward_pass(pass);
  weight_cache::note_backward();
  return true;
}

void after_step() {
  const ProfilerRange range("dropcast::after_step");
  lazy::end_step();
  replay::end_step();
  weight_cache::expire_trainable();
}

// An optimizer may write through raw pointers, so its step expires the trainable weights. Doing
// that at the start as well frees their copies before the step needs its own memory.
void before_step(const void* region) {
  const ProfilerRange range("dropcast::before_step");
  if (!inside_optimizer_step()) enter_step({region, after_step, std::nullopt});
  weight_cache::expire_trainable();
}

void mark_for_early_reads(c10::Stream stream) {
  if (!stream.device().is_cuda() || internals::backward_pass_id() >= 0 ||
      !early_reads::note_backward_pass()) {
    return;
  }
  lazy::compute_scalars();  // with replay off too, so that the same kernels run
  if (replay::replayer_for(stream) != nullptr) early_reads::mark(stream);
}

std::vector<at::Tensor> run_pass(const internals::BackwardPass& pass) {
  sync_thread();
  scaling::prepare_pass(pass.roots);
  const auto is_served = [](const at::Tensor& seed) {
    return seed.defined() && is_plain(seed) && thread_mode().serves(seed.device().type());
  };
  if (pass.seeds.empty() || !std::ranges::all_of(pass.seeds, is_served)) return pass.run();
  const c10::Stream stream = current_stream(pass.seeds[0].device());
  mark_for_early_reads(stream);
  if (options().replays && internals::run_directly(pass, stream)) return {};
  return pass.run();
}

}  // namespace

void enter_region(Call& call) {
  const bool is_step = internals::is_optimizer_step(call["name"].toStringRef());
  call.run();
  const void* const region = region_of(call.last_result());
  if (is_step && region != nullptr) before_step(region);
}

void leave_region(Call& call) {
  if (inside_optimizer_step() && this_thread().step->region == region_of(call.argument(0))) {
    leave_step();
  }
  call.run();
}

void note_call(const Call& call) {
  if (!notice_backward_pass() && inside_optimizer_step() && c10::GradMode::is_enabled()) {
    call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) {
      if (tensor.requires_grad()) note_closure_running();
    });
  }
}

void note_own_backward_node() {
  sync_thread();  // a scope may have built the node
  notice_backward_pass();
  replay::begin_operator();
  lazy::note_other_work();
}

Writes::Writes(const Call& call)
    : cached_(/*finish_later=*/call.plan().policy.form == Form::collective) {
  if (!call.plan().writes) return;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.written) cached_.add(tensor);
  });
}

void note_use_while_off(const c10::Storage& storage) {
  // A kernel's helper threads are off, but work for the thread that called it.
  if (thread_mode().is_on() || at::in_parallel_region()) return;
  // Other threads catch up with the process before they write.
  const bool is_left_behind = process_mode().is_on() && internals::autocast_nesting() > 0;
  if (process_mode().is_on() && !is_left_behind) return;
  weight_cache::note_unwatched_use(storage, /*others_cast=*/is_left_behind || is_any_scope_open());
}

void follow_passes() {
  internals::take_over_passes(run_pass);
}

bool read_early(const c10::OperatorHandle& op, const Plan& plan, c10::DispatchKeySet keys,
                Stack& stack) {
  const at::Tensor scalar = stack.back().toTensor();
  if (!early_reads::note_read(scalar) || !is_plain(scalar) || operators_are_observed() ||
      replay::replayer_for(current_stream(scalar.device())) == nullptr) {
    return false;
  }
  const auto as_at_any_wait = [] { lazy::flush(lazy::Extent::owed); };
  return early_reads::try_reading(scalar, as_at_any_wait, [&] {
    count(plan.counts.kept);
    Call(op, plan, keys, stack).run();
  });
}

void start_afresh() {
  precision::forget_lines();
  Job::reset();
  lazy::forget_foreign_readers();
  sharded_weights::forget_latest_use();
  weight_cache::expire_all();
  try {
    lazy::flush(lazy::Extent::unbacked);
  } catch (const c10::OutOfMemoryError&) {  // NOLINT(bugprone-empty-catch)
    // What does not fit stays pending, and raises where it is read.
  }
}

}  // namespace dropcast::training_loop
