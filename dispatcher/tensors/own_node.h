// The base of dropcast's autograd nodes. It runs them for the engine, and for compiled autograd.
#pragma once

#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/saved_variable.h>

#include <vector>

#include "dispatcher/tensors/history.h"

namespace dropcast {

class OwnNode : public torch::autograd::Node {
 public:
  using Gradients = torch::autograd::variable_list;
  using Needs = c10::SmallVector<bool, 8>;  // whether each edge wants a gradient

  virtual Gradients run(Gradients gradients, Tensors saved, const Needs& needs) = 0;

  void release_variables() override;

  // The compiled graph calls `run` on whichever node it is given, and does not look inside.
  void compiled_args(torch::dynamo::autograd::CompiledNodeArgs& arguments) const override;
  Gradients apply_with_saved(const Gradients& gradients,
                             torch::dynamo::autograd::SwapSavedVariables& swap) override;

 protected:
  std::vector<torch::autograd::SavedVariable> saved_;

 private:
  Gradients apply(Gradients&& gradients) override;
  Needs needs() const;

  mutable at::Tensor address_;  // of this node, as a tensor, so that it is an input of the graph
};

}  // namespace dropcast
