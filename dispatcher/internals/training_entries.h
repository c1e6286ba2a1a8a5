// The places where a job enters libtorch to train: the autograd engine and the C++ optimizers.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/csrc/autograd/function.h>

#include <functional>
#include <string_view>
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

using Closure = std::function<at::Tensor()>;
using BackwardHandler = std::vector<at::Tensor> (*)(const BackwardPass&);
using StepHandler = at::Tensor (*)(std::string_view optimizer, const Closure& closure,
                                   const std::function<at::Tensor(Closure)>& step);

// Sends every backward pass, and each step of libtorch's optimizers, through the handlers.
void take_over_training(BackwardHandler backward, StepHandler step);

// torch.optim opens a profiler region around each step. Gives the name of the optimizer's class, or
// nothing if the region is no step.
std::string_view optimizer_of_region(std::string_view name);

}  // namespace dropcast::internals
