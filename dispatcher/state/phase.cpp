#include "dispatcher/state/phase.h"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include <atomic>
#include <optional>
#include <utility>

#include "dispatcher/state/fences.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/thread_keys.h"
#include "dispatcher/torch/tracing.h"
#include "support/invariant.h"

namespace dropcast {
namespace {

std::atomic<int> latest_pass{-1};
std::atomic<int64_t> steps_begun{0};

// torch.utils.checkpoint enters torch.autocast to recompute; hand-written schemes switch grad
// mode on in a custom Function's backward.
bool is_recomputing(int pass) {
  return has_autocast_scope_of_pass(pass) ||
         (c10::GradMode::is_enabled() && internals::running_custom_function() &&
          !internals::running_with_true_gradients());
}

// With lowered outputs PyTorch's flag decides, as it does for torch.autocast.
bool lowers_unasked(Mode mode) {
  return mode.is_on() && !mode.has_lowered_outputs() && !mode.waits_to_be_asked() && !is_fenced() &&
         (!mode.is_cast_disabled() || is_worker());
}

bool is_updating_weights() {
  if (c10::GradMode::is_enabled()) return false;
  const std::optional<Step>& step = this_thread().step;
  return step && step->pass_before_closure != latest_backward_pass();
}

}  // namespace

Context current_context(c10::DeviceType device, c10::DispatchKeySet keys, bool autocast_on) {
  // A kernel's helper threads do not share its guard, but are just as much inside it.
  if (at::in_parallel_region()) return {Phase::backward, Dtype::Undefined};

  const Mode mode = thread_mode();
  const Dtype dtype = autocast_on ? at::autocast::get_autocast_dtype(device) : mode.dtype();
  const bool lowering = (autocast_on ? is_16bit(dtype) : lowers_unasked(mode)) &&
                        !Job::knows(Fact::wants_repairs_only);
  const int pass = internals::backward_pass_id();
  if (pass >= 0 && !is_recomputing(pass)) {
    if (internals::running_with_true_gradients()) return {Phase::cast_disabled, Dtype::Undefined};
    const std::optional<Step>& step = this_thread().step;
    const bool in_step = step && !step->pass_before_closure;
    return {Phase::backward, lowering && !in_step ? dtype : Dtype::Undefined};
  }
  if (!lowering || (pass < 0 && is_updating_weights()) || internals::is_exporting(keys)) {
    return {Phase::cast_disabled, Dtype::Undefined};
  }
  return {Phase::forward, dtype, /*shows_16_bits=*/autocast_on};
}

bool is_in_fp32_module(c10::DeviceType device) {
  return !user_rules().by_module().empty() && (device == c10::kCUDA || device == c10::kCPU) &&
         at::autocast::get_autocast_dtype(device) == Dtype::Float;
}

void enter_step(Step step) {
  ++steps_begun;
  DROPCAST_ASSERT(!inside_optimizer_step());
  this_thread().step = step;
}

void leave_step() {
  std::optional<Step> ended = std::exchange(this_thread().step, std::nullopt);
  if (!ended) return;
  if (ended->pass_before_closure) Job::release_slow_path();
  ended->on_end();
}

void note_closure_running() {
  std::optional<Step>& step = this_thread().step;
  DROPCAST_ASSERT(step.has_value());
  // The fast path would not notice the backward pass that ends the closure.
  if (!step->pass_before_closure) Job::hold_slow_path();
  step->pass_before_closure = latest_backward_pass();
}

void note_backward_pass(int id) {
  latest_pass.store(id, std::memory_order_relaxed);
}

int64_t progress_of_training() {
  return steps_begun + latest_backward_pass();
}

int latest_backward_pass() {
  return latest_pass.load(std::memory_order_relaxed);
}

}  // namespace dropcast
