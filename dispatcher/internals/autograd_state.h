// Where the calling thread stands in autograd.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>

namespace torch::autograd {
struct FunctionPreHook;
struct Node;
}  // namespace torch::autograd

namespace dropcast::internals {

// Identifies the backward pass that this thread is working for; -1 outside one.
int backward_pass_id();

// A point in the history of graph building. Each thread numbers its nodes in order.
struct GraphPosition {
  uint64_t thread;
  uint64_t sequence;
  bool operator==(const GraphPosition&) const = default;
};

GraphPosition next_node_position();
std::optional<GraphPosition> running_node_position();

// Has `action` run before each node behind `results` that this thread built from `first` on.
void call_before_nodes(at::TensorList results, GraphPosition first,
                       const std::function<void()>& action);
// Whether `call_before_nodes` added the hook, which then reads no gradient.
bool only_calls_action(const torch::autograd::FunctionPreHook& hook);

// Whether this is the forward of an autograd.Function, rather than no_grad or inference mode.
bool inside_function_forward();

// Whether the running node is the backward of a job's autograd.Function, in Python or C++.
bool running_custom_function();

bool is_custom_function(const torch::autograd::Node& node);

// Marks a Function as getting true gradients in a scaled pass, until the result is called.
std::function<void()> mark_true_gradients(torch::autograd::Node& function);
bool running_with_true_gradients();

// Whether a node may have saved its tensors through hooks, as under a checkpoint or an offloader.
bool may_have_hooked_tensors(GraphPosition node);
void note_saved_tensor_hooks_ended();

// Whether the running node accumulates into a leaf's `.grad`.
bool running_leaf_node();
// Whether it hands its first gradient straight to such a node.
bool running_node_feeds_leaf();

}  // namespace dropcast::internals
