#include "dispatcher/torch/autograd_state.h"

#include <ATen/SavedTensorHooks.h>
#include <ATen/SequenceNumber.h>
#include <ATen/record_function.h>
#include <c10/core/AutogradState.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <typeinfo>
#include <utility>
#include <vector>

#include "dispatcher/torch/autograd_nodes.h"
#include "dispatcher/torch/direct_pass.h"

namespace dropcast::internals {
namespace {

using torch::autograd::Node;

// By name, because PyNode lives in libtorch_python and CppNode is a template.
bool type_starts_with(const Node& node, std::string_view mangled) {
  return std::string_view(typeid(node).name()).starts_with(mangled);
}

bool is_leaf_node(const Node* node) {
  return node != nullptr && type_starts_with(*node, "N5torch8autograd14AccumulateGrad");
}

std::atomic<int> marked_functions{0};

struct TrueGradientsMark final : torch::autograd::FunctionPreHook {
  TrueGradientsMark() { ++marked_functions; }
  TrueGradientsMark(const TrueGradientsMark&) = delete;
  TrueGradientsMark& operator=(const TrueGradientsMark&) = delete;
  ~TrueGradientsMark() override { --marked_functions; }

  std::vector<at::Tensor> operator()(const std::vector<at::Tensor>& gradients) override {
    creates_graph = c10::GradMode::is_enabled();
    return gradients;
  }
  std::atomic<bool> creates_graph{false};
};

struct ActionHook final : torch::autograd::FunctionPreHook {
  explicit ActionHook(std::function<void()> given) : action(std::move(given)) {}
  std::vector<at::Tensor> operator()(const std::vector<at::Tensor>& gradients) override {
    action();
    return gradients;
  }
  std::function<void()> action;
};

// For each thread, the first node that it built after its last hooks. Threads that share an entry
// can be wrong about each other, which costs a second unpacking.
std::array<std::atomic<uint64_t>, 256> first_unhooked{};

std::atomic<uint64_t>& first_unhooked_of(uint64_t thread) {
  return first_unhooked[thread % first_unhooked.size()];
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
  const Node* const node = running_node();
  if (node == nullptr) return std::nullopt;
  return GraphPosition{node->thread_id(), node->sequence_nr()};
}

void visit_nodes(at::TensorList results, GraphPosition first,
                 c10::function_ref<void(Node&)> visit) {
  const uint64_t end = next_node_position().sequence;
  std::vector<Node*> nodes;
  const auto reach = [&](Node* node) {
    if (node != nullptr && node->thread_id() == first.thread &&
        node->sequence_nr() >= first.sequence && node->sequence_nr() < end &&
        std::find(nodes.begin(), nodes.end(), node) == nodes.end()) {
      nodes.push_back(node);
    }
  };
  for (const at::Tensor& result : results) reach(result.grad_fn().get());
  for (size_t i = 0; i < nodes.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows
    visit(*nodes[i]);
    for (const auto& edge : nodes[i]->next_edges()) reach(edge.function.get());
  }
}

void call_before_nodes(at::TensorList results, GraphPosition first,
                       const std::function<void()>& action) {
  visit_nodes(results, first,
              [&](Node& node) { node.add_pre_hook(std::make_unique<ActionHook>(action)); });
}

bool running_custom_function() {
  const Node* const node = running_node();
  return node != nullptr && is_custom_function(*node);
}

bool is_custom_function(const Node& node) {
  return type_starts_with(node, "N5torch8autograd6PyNode") ||
         type_starts_with(node, "N5torch8autograd7CppNode");
}

void mark_true_gradients(Node& function) {
  if (find_pre_hook<TrueGradientsMark>(function) != nullptr) return;
  function.add_pre_hook(std::make_unique<TrueGradientsMark>());
}

bool running_with_true_gradients() {
  if (marked_functions.load(std::memory_order_relaxed) == 0) return false;
  const Node* const node = running_node();
  const TrueGradientsMark* const mark =
      node != nullptr ? find_pre_hook<TrueGradientsMark>(*node) : nullptr;
  if (mark == nullptr) return false;
  // A checkpoint that recomputes for the Function's saved tensors does so under hooks.
  return !c10::GradMode::is_enabled() ||
         (mark->creates_graph && !at::SavedTensorDefaultHooks::get_hooks().has_value());
}

bool may_have_hooked_tensors(GraphPosition node) {
  return node.sequence < first_unhooked_of(node.thread).load(std::memory_order_relaxed) ||
         at::SavedTensorDefaultHooks::get_hooks().has_value();
}

void note_saved_tensor_hooks_ended() {
  const GraphPosition next = next_node_position();
  first_unhooked_of(next.thread) = next.sequence;
}

bool running_leaf_node() {
  return is_leaf_node(running_node());
}

bool running_node_feeds_leaf() {
  const Node* const node = running_node();
  return node != nullptr && node->num_outputs() > 0 &&
         is_leaf_node(node->next_edge(0).function.get());
}

}  // namespace dropcast::internals
