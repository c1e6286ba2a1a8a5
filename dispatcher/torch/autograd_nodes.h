// The parts of a backward node that fp16's scaling reads and changes.
#pragma once

#include <torch/csrc/autograd/function.h>

#include <typeinfo>

namespace dropcast::internals {

// A note on a node, which lives as long as it does.
struct NodeMark : torch::autograd::FunctionPreHook {
  std::vector<at::Tensor> operator()(const std::vector<at::Tensor>& gradients) override {
    return gradients;
  }
};

template <typename Hook>
Hook* find_pre_hook(const torch::autograd::Node& node) {
  for (const auto& held : node.pre_hooks()) {
    torch::autograd::FunctionPreHook& hook = *held;
    if (typeid(hook) == typeid(Hook)) return static_cast<Hook*>(&hook);
  }
  return nullptr;
}

// The tensor whose gradient the node accumulates, or null if it is no leaf.
const at::Tensor* tensor_of_leaf(const torch::autograd::Node& node);

// The node that an in-place write to a view wraps, or else the node itself.
const torch::autograd::Node& formula_of(const torch::autograd::Node& node);

// Whether autograd has `view` as the result of reordering the dimensions of `source`.
bool only_permutes(const at::Tensor& view, const at::Tensor& source);

// Hooks that would be given the gradient that reaches the node.
bool has_pre_hooks(torch::autograd::Node& node);

// Whether a hook, or the running `autograd.grad`, would be given the gradient that reaches the
// node.
bool is_observed(torch::autograd::Node& node);

// Whether it takes or gives the gradient of an fp16 tensor.
bool touches_fp16(const torch::autograd::Node& node);

bool is_on_cpu(const torch::autograd::Node& node);

// Whether every node that follows takes its gradient in fp32.
bool gives_only_fp32_gradients(const torch::autograd::Node& node);

// The engine would otherwise round the gradients of the node's fp16 tensors to fp16.
void admit_fp32_gradients(torch::autograd::Node& node);

// The node of `Tensor.to` would do the same to its source's. Other nodes are left as they are.
void keep_cast_from_rounding(torch::autograd::Node& node);

// In a post hook. The engine hands each of a node's post hooks the same list, `given`.
inline void show_later_hooks(const std::vector<at::Tensor>& given,
                             std::vector<at::Tensor> instead) {
  const_cast<std::vector<at::Tensor>&>(given) = std::move(instead);
}

}  // namespace dropcast::internals
