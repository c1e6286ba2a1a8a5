// Where the calling thread stands in autograd.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

namespace torch::autograd {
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

// Each node behind `results` that this thread built from `first` on.
void visit_nodes(at::TensorList results, GraphPosition first,
                 c10::function_ref<void(torch::autograd::Node&)> visit);
// Has `action` run before each of them.
void call_before_nodes(at::TensorList results, GraphPosition first,
                       const std::function<void()>& action);

// Whether the running node is the backward of a job's autograd.Function, in Python or C++.
bool running_custom_function();

bool is_custom_function(const torch::autograd::Node& node);

// Marks a Function as getting true gradients, which fp16 could not hold.
void mark_true_gradients(torch::autograd::Node& function);
// Whether this is such a Function's own backward pass. With grad mode on it is taken for a
// recomputation, unless the pass itself keeps grad mode on.
bool running_with_true_gradients();

// torch.optim opens a profiler region around each step.
inline bool is_optimizer_step(std::string_view region) {
  return region.starts_with("Optimizer.step#");
}

// Whether a node may have saved its tensors through hooks, as under a checkpoint or an offloader.
bool may_have_hooked_tensors(GraphPosition node);
void note_saved_tensor_hooks_ended();

// Whether the running node accumulates into a leaf's `.grad`.
bool running_leaf_node();
// Whether it hands its first gradient straight to such a node.
bool running_node_feeds_leaf();

}  // namespace dropcast::internals
