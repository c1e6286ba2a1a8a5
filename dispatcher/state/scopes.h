// dropcast.autocast and dropcast::Scope: a mode for a stretch of one thread.
//
// Work that a scope causes can run outside it, in two ways. backward() is usually called after the
// scope has closed, yet checkpoints must recompute, and custom Functions run, as they did inside.
// So a scope that closes records which autograd nodes it built. And DataParallel starts threads of
// its own, so a thread that is born while a scope is open follows that scope.
#pragma once

#include <array>

#include "dispatcher/state/thread_mode.h"
#include "dispatcher/torch/autograd_state.h"

namespace dropcast {

// What `close_scope` needs to put the thread back as it was.
struct OpenScope {
  struct NativeAutocast {
    bool enabled;
    Dtype dtype;
  };

  Mode before;
  Mode inside;
  internals::GraphPosition start;
  std::array<NativeAutocast, 2> native;
  bool key_excluded;
  bool was_fenced;
};

OpenScope open_scope(Mode mode);
void close_scope(const OpenScope& scope);

// By any thread, and one that lowers.
bool is_any_scope_open();

// Off unless a scope built the node.
Mode mode_of_running_node();
Mode mode_of_node(internals::GraphPosition node);

// Off, or the open scope's mode with casting disabled. DataParallel's workers then enter
// torch.autocast, and cast as their caller does.
Mode mode_inherited_from_scope();

}  // namespace dropcast
