// Which part of a job an operator belongs to. No scope ever closes around dropcast, so it has to
// work this out by itself.
#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/DispatchKeySet.h>

#include <atomic>
#include <string_view>

#include "policies/promotion.h"

namespace dropcast {

enum class Phase : uint8_t {
  forward,   // all rules apply; checkpoints recompute in this phase too
  fenced,    // nothing is lowered: torch.autocast(enabled=False), optimizer steps and export
  backward,  // dtypes follow from the forward pass, and only clashes are repaired
};

struct Context {
  Phase phase;
  Dtype target;  // the 16-bit dtype in force; Undefined if there is none
};

// `autocast_on` is the native flag for `device`, as the job left it.
Context current_context(c10::DeviceType device, c10::DispatchKeySet keys, bool autocast_on);

// While this is set, clashes of dtypes are repaired but nothing is lowered.
inline std::atomic<bool> repairs_only{false};

// Python's torch.autocast scopes.
void note_autocast_entered();
void note_autocast_left();

// Profiler regions, which are how torch.optim's steps reach the dispatcher.
// The name of the optimizer's class; empty if the region is no step.
std::string_view optimizer_of(std::string_view region_name);
// Of nested steps, only the outermost counts. `on_end` runs when the thread leaves it.
void enter_step(const void* region, void (*on_end)());
bool is_step_region(const void* region);
void leave_step();
bool inside_optimizer_step();

// A step is building a graph, so it is running its closure. That lasts until the backward pass.
void note_closure_running();
void note_backward_pass(int id);
// While there is a reason, no call takes a shortcut: the check, rules by line, and each step, on
// any thread, that has run a closure or is being skipped.
inline std::atomic<int> reasons_to_watch{0};

}  // namespace dropcast
