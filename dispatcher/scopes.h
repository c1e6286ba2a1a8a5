// dropcast.autocast and dropcast::Scope: a setting for a stretch of one thread.
#pragma once

#include <atomic>

#include "dispatcher/include/dropcast.h"
#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/thread_setting.h"

namespace dropcast {

inline std::atomic<bool> scopes_were_used{false};

// `saved` receives what close_scope needs to put the thread back as it was.
void open_scope(Setting setting, dropcast_scope& saved);
void close_scope(const dropcast_scope& saved);

// backward() is usually called after the scope has closed, yet checkpoints must recompute, and
// custom Functions run, as they did inside it. Off unless a scope built the running node.
Setting setting_of_running_node();
Setting setting_of_node(internals::GraphPosition node);

// A thread that starts while a scope is open gets its setting, fenced, until the scope closes. So
// DataParallel's workers, which enter torch.autocast, cast as their caller does.
Setting setting_inherited_from_scope();

}  // namespace dropcast
