#include "dispatcher/phase.h"

#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>

#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/thread_keys.h"
#include "dispatcher/internals/tracing.h"

namespace dropcast {
namespace {

std::atomic<int> latest_backward_pass{-1};

// For each open torch.autocast scope, the backward pass during which it was entered.
thread_local std::vector<int> autocast_scopes;
thread_local int innermost_scope_pass = -1;

// The outermost step only: wrappers such as Lookahead call one step from another.
thread_local const void* step_region = nullptr;
thread_local void (*on_step_end)() = nullptr;
thread_local std::optional<int> pass_before_closure;

// torch.utils.checkpoint enters torch.autocast to recompute; hand-written schemes switch grad
// mode on in a custom Function's backward.
bool is_recomputing(int pass) {
  return innermost_scope_pass == pass ||
         (c10::GradMode::is_enabled() && internals::running_custom_function());
}

bool is_updating_weights() {
  return step_region != nullptr && !c10::GradMode::is_enabled() &&
         pass_before_closure != latest_backward_pass.load(std::memory_order_relaxed);
}

}  // namespace

Context current_context(c10::DeviceType device, c10::DispatchKeySet keys, bool autocast_on) {
  // A kernel's helper threads do not share its guard, but are just as much inside it.
  if (at::in_parallel_region()) return {Phase::backward, Dtype::Undefined};

  const Dtype dtype = at::autocast::get_autocast_dtype(device);
  const bool lowering =
      autocast_on && is_short(dtype) && !repairs_only.load(std::memory_order_relaxed);
  const int pass = internals::backward_pass_id();
  if (pass >= 0 && !is_recomputing(pass)) {
    if (internals::running_with_true_gradients()) return {Phase::fenced, Dtype::Undefined};
    const bool in_step = step_region != nullptr && !pass_before_closure;
    return {Phase::backward, lowering && !in_step ? dtype : Dtype::Undefined};
  }
  if (!lowering || (pass < 0 && is_updating_weights()) || internals::is_exporting(keys)) {
    return {Phase::fenced, Dtype::Undefined};
  }
  return {Phase::forward, dtype};
}

void note_autocast_entered() {
  autocast_scopes.push_back(innermost_scope_pass);
  // custom_bwd opens a scope too, with grad mode off, and true gradients must not be lowered.
  if (!c10::GradMode::is_enabled() && internals::running_with_true_gradients()) return;
  innermost_scope_pass = internals::backward_pass_id();
}

void note_autocast_left() {
  if (autocast_scopes.empty()) return;  // it was entered before dropcast was loaded
  innermost_scope_pass = autocast_scopes.back();
  autocast_scopes.pop_back();
}

std::string_view optimizer_of(std::string_view region_name) {
  constexpr std::string_view kPrefix = "Optimizer.step#";
  if (!region_name.starts_with(kPrefix)) return {};
  region_name.remove_prefix(kPrefix.size());
  return region_name.substr(0, region_name.rfind(".step"));
}

void enter_step(const void* region, void (*on_end)()) {
  step_region = region;
  on_step_end = on_end;
}

bool is_step_region(const void* region) {
  return region != nullptr && region == step_region;
}

void leave_step() {
  if (std::exchange(step_region, nullptr) == nullptr) return;
  if (std::exchange(pass_before_closure, std::nullopt)) --reasons_to_watch;
  on_step_end();
}

bool inside_optimizer_step() {
  return step_region != nullptr;
}

void note_closure_running() {
  if (!pass_before_closure) ++reasons_to_watch;
  pass_before_closure = latest_backward_pass.load(std::memory_order_relaxed);
}

void note_backward_pass(int id) {
  latest_backward_pass.store(id, std::memory_order_relaxed);
}

}  // namespace dropcast
