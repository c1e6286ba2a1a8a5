// Note [Direct passes]
//
// For each node of a backward pass, the engine sets and restores all of the thread's state, takes
// locks, passes a queue and looks the node's successors up in hash tables. That is half of the
// host's time in a pass, and a node that only reshapes a gradient pays as much as a product.
//
// None of it is needed where all nodes are PyTorch's or ours, and share one stream. So the engine
// gets a graph of one node, which runs the real ones in a loop. Their order, their checks and their
// sums are the engine's, so no bit changes. The pass is still the engine's too, with its number,
// its callbacks, its warnings and its errors.
//
// The job's own Functions and hooks may ask the engine about other nodes. A graph that has any is
// left to it, and so is any pass that does more than fill `.grad`.
#pragma once

#include "dispatcher/torch/engine_entry.h"

namespace dropcast::internals {

// Returns false if the pass does not suit, with nothing done.
bool run_directly(const BackwardPass& pass, c10::Stream stream);
int64_t direct_passes();

// Null outside a pass.
torch::autograd::Node* running_node();

}  // namespace dropcast::internals
