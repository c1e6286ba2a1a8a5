// The place where a job enters the autograd engine.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/function.h>

#include <vector>

namespace dropcast::internals {

// The arguments of Engine::execute.
struct BackwardPass {
  void* engine;
  const std::vector<torch::autograd::Edge>& roots;
  const std::vector<at::Tensor>& seeds;
  bool keeps_graph;
  bool creates_graph;
  bool accumulates;  // into `.grad`; otherwise the gradients of `wanted` are returned
  const std::vector<torch::autograd::Edge>& wanted;
  bool forbids_fan_in = false;  // disallow_implicit_grad_accumulation, in newer releases

  std::vector<at::Tensor> run() const;  // NOLINT(modernize-use-nodiscard)
};

// Sends every backward pass through the handler.
using BackwardHandler = std::vector<at::Tensor> (*)(const BackwardPass&);
void take_over_passes(BackwardHandler handler);

}  // namespace dropcast::internals
