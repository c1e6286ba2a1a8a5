// Note [Fences]
//
// transformers computes its rotary tables inside `torch.autocast(enabled=False)`, since a rounded
// position is a wrong one. dropcast must not lower that product either, though the job never
// switched autocast on.
//
// A job keeps a stretch in fp32 with `torch.autocast(enabled=False)`: a fence. PyTorch's flag is
// off on both sides of it, so dropcast watches Python enter the scope.
//
// A checkpoint must recompute as it first ran, and restores only PyTorch's own autocast settings.
// So a fence shows in one of them that means nothing in a disabled scope: Python is told that the
// cache is off. A job may switch that cache off itself, so torch.compile's guard is also told that
// autocast's dtype is fp32 for the device whose key dropcast has taken.
//
// Checkpoints and DataParallel enter disabled scopes too, but only to repeat what they found. Those
// are no fences, and policies/callers.h tells them by their modules.
#pragma once

#include "dispatcher/state/thread.h"

namespace dropcast {

inline bool is_fenced() {
  return this_thread().is_fenced;
}

// Returns the former state.
inline bool set_fenced(bool fenced) {
  return std::exchange(this_thread().is_fenced, fenced);
}

// What Python is told.
bool is_autocast_cache_shown_on();

// What Python's torch.autocast does, in the order in which it enters a scope.
void note_autocast_flag_set(c10::DeviceType device);
void note_autocast_entered();
void set_autocast_cache(bool enabled);

void note_autocast_left();

// Whether the innermost scope was entered during this backward pass.
bool has_autocast_scope_of_pass(int pass);

// Whether the thread runs a replica for DataParallel.
bool is_worker();

}  // namespace dropcast
