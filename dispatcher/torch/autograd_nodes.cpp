#include "dispatcher/torch/autograd_nodes.h"

#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/csrc/autograd/functions/tensor.h>
#include <torch/csrc/autograd/generated/Functions.h>
#include <torch/csrc/autograd/graph_task.h>

#include <algorithm>

namespace dropcast::internals {
namespace {

bool is_for_fp16(const torch::autograd::InputMetadata& input) {
  return !input.was_default_constructed() && input.dtype() == c10::kHalf;
}

}  // namespace

const at::Tensor* tensor_of_leaf(const torch::autograd::Node& node) {
  using Leaf = torch::autograd::AccumulateGrad;
  return typeid(node) == typeid(Leaf) ? &static_cast<const Leaf&>(node).variable : nullptr;
}

const torch::autograd::Node& formula_of(const torch::autograd::Node& node) {
  using Write = torch::autograd::CopySlices;
  if (typeid(node) != typeid(Write)) return node;
  const auto& wrapped = static_cast<const Write&>(node).fn;
  return wrapped ? *wrapped : node;
}

bool only_permutes(const at::Tensor& view, const at::Tensor& source) {
  const auto& node = view.grad_fn();
  if (!node) return false;
  const std::string name = node->name();
  return (name == "TransposeBackward0" || name == "TBackward0" || name == "PermuteBackward0") &&
         node->next_edge(0) == torch::autograd::impl::gradient_edge(source);
}

bool has_pre_hooks(torch::autograd::Node& node) {
  return !node.pre_hooks().empty() || !node.tensor_pre_hooks().empty() ||
         !node.retains_grad_hooks().empty();
}

bool is_observed(torch::autograd::Node& node) {
  if (has_pre_hooks(node) || !node.post_hooks().empty()) return true;
  const auto* const wanted = torch::autograd::get_current_graph_task_exec_info();
  if (wanted == nullptr) return false;
  const auto found = wanted->find(&node);
  return found != wanted->end() && found->second.captures_ != nullptr;
}

bool touches_fp16(const torch::autograd::Node& node) {
  for (uint32_t i = 0; i < node.num_inputs(); ++i) {
    if (is_for_fp16(node.input_metadata(i))) return true;
  }
  return std::ranges::any_of(node.next_edges(), [](const torch::autograd::Edge& edge) {
    return edge.is_valid() && is_for_fp16(edge.function->input_metadata(edge.input_nr));
  });
}

bool is_on_cpu(const torch::autograd::Node& node) {
  return node.num_inputs() > 0 && node.input_metadata(0).device().is_cpu();
}

bool gives_only_fp32_gradients(const torch::autograd::Node& node) {
  return std::ranges::all_of(node.next_edges(), [](const torch::autograd::Edge& edge) {
    return !edge.is_valid() ||
           edge.function->input_metadata(edge.input_nr).grad_dtype() == c10::kFloat;
  });
}

void admit_fp32_gradients(torch::autograd::Node& node) {
  for (uint32_t i = 0; i < node.num_inputs(); ++i) {
    torch::autograd::InputMetadata& input = node.mutable_input_metadata(i);
    if (is_for_fp16(input) && input.grad_dtype() == c10::kHalf) input.set_grad_dtype(c10::kFloat);
  }
}

void keep_cast_from_rounding(torch::autograd::Node& node) {
  using Cast = torch::autograd::generated::ToCopyBackward0;
  if (typeid(node) != typeid(Cast)) return;
  at::TensorOptions& of_source = static_cast<Cast&>(node).self_options;
  if (of_source.dtype() == c10::kHalf) of_source = of_source.dtype(c10::kFloat);
}

}  // namespace dropcast::internals
