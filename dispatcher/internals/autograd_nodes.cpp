#include "dispatcher/internals/autograd_nodes.h"

#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/csrc/autograd/functions/tensor.h>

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

}  // namespace dropcast::internals
