#include "dispatcher/state/fences.h"

#include <algorithm>
#include <atomic>

#include "dispatcher/state/thread.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/python_frames.h"
#include "policies/callers.h"
#include "support/forks.h"

namespace dropcast {
namespace {

// Of all threads but workers, which cannot tell which one has started them.
struct OpenFences : std::atomic<int> {};

}  // namespace

bool is_autocast_cache_shown_on() {
  const bool is_on = at::autocast::is_autocast_cache_enabled();
  if (!thread_mode().is_on() || is_fenced()) return is_on && !is_fenced();
  // make_graphed_callables refuses to run while the flag and the cache are both on.
  if (is_on) {
    return !thread_mode().has_lowered_outputs() ||
           internals::python_caller().module != "torch.cuda.graphs";
  }
  return recomputes(internals::python_caller().module);
}

void note_autocast_flag_set(c10::DeviceType device) {
  this_thread().latest_autocast_device = device;
}

void note_autocast_entered() {
  ThreadState& thread = this_thread();
  std::vector<ThreadState::AutocastScope>& scopes = thread.autocast_scopes;
  // custom_bwd opens a scope too, and true gradients must not be lowered.
  const int outer_pass = scopes.empty() ? -1 : scopes.back().pass;
  scopes.push_back(
      {internals::running_with_true_gradients() ? outer_pass : internals::backward_pass_id(),
       is_fenced()});
  thread.is_entering_autocast = true;
}

void set_autocast_cache(bool enabled) {
  ThreadState& thread = this_thread();
  // Inside a fence, Python only hands back what it was told.
  if (enabled || !is_fenced()) at::autocast::set_autocast_cache_enabled(enabled);
  if (!std::exchange(thread.is_entering_autocast, false) || !thread_mode().is_on()) return;
  ThreadState::AutocastScope& scope = thread.autocast_scopes.back();
  const std::string_view caller = internals::python_caller(passes_calls_on).module;
  scope.is_workers = starts_workers(caller);
  const c10::DeviceType device = thread.latest_autocast_device;
  if (scope.is_workers) {
    set_fenced(per_process<OpenFences>() > 0);
  } else if (recomputes(caller) || (enabled && is_fenced())) {
    set_fenced(!enabled);  // inside a fence, only a rule that lifts it names the cache
  } else if (thread_mode().serves(device) && !at::autocast::is_autocast_enabled(device)) {
    set_fenced(true);
    scope.is_fence = !is_worker();
    if (scope.is_fence) ++per_process<OpenFences>();
  }
}

void note_autocast_left() {
  ThreadState& thread = this_thread();
  thread.is_entering_autocast = false;
  if (thread.autocast_scopes.empty()) return;  // it was entered before dropcast was loaded
  if (thread.autocast_scopes.back().is_fence) --per_process<OpenFences>();
  set_fenced(thread.autocast_scopes.back().was_fenced);
  thread.autocast_scopes.pop_back();
}

bool has_autocast_scope_of_pass(int pass) {
  const std::vector<ThreadState::AutocastScope>& scopes = this_thread().autocast_scopes;
  return !scopes.empty() && scopes.back().pass == pass;
}

bool is_worker() {
  return std::ranges::any_of(this_thread().autocast_scopes,
                             &ThreadState::AutocastScope::is_workers);
}

}  // namespace dropcast
