#include "dispatcher/internals/autograd_state.h"

#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

#include <string_view>
#include <typeinfo>

namespace dropcast::internals {
namespace {

// By name, because PyNode lives in libtorch_python and CppNode is a template.
bool running_node_type_has(std::string_view part) {
  const auto node = torch::autograd::get_current_node();
  if (!node) return false;
  const torch::autograd::Node& running = *node;
  return std::string_view(typeid(running).name()).find(part) != std::string_view::npos;
}

}  // namespace

int backward_pass_id() {
  return torch::autograd::get_current_graph_task_id();
}

GraphPosition next_node_position() {
  return {at::RecordFunction::currentThreadId(), at::sequence_number::peek()};
}

std::optional<GraphPosition> running_node_position() {
  if (backward_pass_id() < 0) return std::nullopt;
  const auto node = torch::autograd::get_current_node();
  if (!node) return std::nullopt;
  return GraphPosition{node->thread_id(), node->sequence_nr()};
}

bool inside_function_forward() {
  const c10::AutogradState& state = c10::AutogradState::get_tls_state();
  return !state.get_grad_mode() && !state.get_fw_grad_mode() && !state.get_inference_mode();
}

bool running_custom_function() {
  return running_node_type_has("PyNode") || running_node_type_has("CppNode");
}

bool running_leaf_node() {
  return running_node_type_has("AccumulateGrad");
}

}  // namespace dropcast::internals
