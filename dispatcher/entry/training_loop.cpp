#include "dispatcher/entry/training_loop.h"

#include <c10/core/GradMode.h>
#include <c10/util/ScopeExit.h>

#include <mutex>
#include <string>

#include "dispatcher/cache/sharded_weights.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/entry/registration.h"
#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/training_entries.h"
#include "dispatcher/layout/channels_last.h"
#include "dispatcher/scaling/passes.h"
#include "dispatcher/scaling/ranks.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scaling/steps.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/phase.h"
#include "kernels/profiler_range.h"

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

void after_step(Step& ended) {
  const kernels::ProfilerRange range("dropcast::after_step");
  deferred::end_step();
  scaling::end_step(*ended.scaling);
  weight_cache::expire_trainable();
}

// An optimizer may write through raw pointers, so its step expires the trainable weights. Doing
// that at the start as well frees their copies before the step needs its own memory.
void before_step(std::string_view optimizer, const void* region) {
  const kernels::ProfilerRange range("dropcast::before_step");
  if (!inside_optimizer_step()) {
    enter_step({region, after_step, scaling::begin_step(optimizer), std::nullopt});
  }
  weight_cache::expire_trainable();
}

void leave_step_of(const void* region) {
  if (inside_optimizer_step() && this_thread().step->region == region) leave_step();
}

at::Tensor run_cpp_step(std::string_view optimizer, const internals::Closure& closure,
                        const std::function<at::Tensor(internals::Closure)>& step) {
  before_step(optimizer, &step);
  const auto end = c10::make_scope_exit([&] { leave_step_of(&step); });
  if (!closure) return step(nullptr);
  return step([&] {
    at::Tensor loss = closure();
    scaling::note_closure_returned();
    return loss;
  });
}

}  // namespace

void enter_region(Call& call) {
  const std::string optimizer(internals::optimizer_of_region(call.argument(0).toStringRef()));
  call.run();
  const void* const region = region_of(call.last_result());
  if (!optimizer.empty() && region != nullptr) before_step(optimizer, region);
}

void leave_region(Call& call) {
  leave_step_of(region_of(call.argument(0)));
  call.run();
}

void note_call(const Call& call) {
  const Policy& policy = call.plan().policy;
  if (policy.has(kIsGradScaler)) scaling::note_own_scaler();
  if (policy.form == Form::collective) scaling::note_collective(call);
  if (!notice_backward_pass() && inside_optimizer_step() && c10::GradMode::is_enabled()) {
    call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) {
      if (tensor.requires_grad()) note_closure_running();
    });
  }
}

void note_own_backward_node() {
  notice_backward_pass();
  deferred::note_other_work();
}

Writes::Writes(const Call& call)
    : cached_(/*finish_later=*/call.plan().policy.form == Form::collective) {
  if (!call.plan().writes) return;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (!slot.written) return;
    cached_.add(tensor);
    if (Job::is_on_slow_path()) scaling::note_write(tensor);
  });
}

void follow_passes_and_cpp_steps() {
  static std::once_flag once;
  std::call_once(once, [] {
    internals::take_over_training(scaling::run_backward, run_cpp_step);
    tell_of_missing_patches();
  });
}

void start_afresh(bool mode_has_changed) {
  if (mode_has_changed) scaling::forget_passes();
  deferred::flush_all();
  Job::reset();
  release_script_fusion();
  sharded_weights::forget_latest_use();
  weight_cache::expire_all();
}

}  // namespace dropcast::training_loop
