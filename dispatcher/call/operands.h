// What the tensors of a call are to a model.
#pragma once

#include <algorithm>

#include "dispatcher/call/call.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/python_class.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

// The tensors that a layer or product computes with, less a bias, an addend and `out`.
using Operands = c10::SmallVector<const at::Tensor*, 4>;
Operands operands_of(const Call& call);

// Whether each of the tensors that is defined has a dtype that the rules cast.
inline bool are_castable(at::TensorList tensors) {
  return std::ranges::all_of(tensors, [](const at::Tensor& each) {
    return !each.defined() || is_castable(each.scalar_type());
  });
}

// A leaf that requires grad, or a view of one such as `weight.T`.
inline bool is_parameter(const at::Tensor& tensor) {
  return tensor.requires_grad() && base_of(tensor).is_leaf();
}

// An nn.Parameter, frozen or not, or a view of one.
inline bool is_python_parameter(const at::Tensor& tensor) {
  return internals::python_class_of(base_of(tensor)) == "Parameter";
}

// Weights keep their lineage whatever is added to them, and other tensors lose that one.
inline Lineage lineage_among_weights(const at::Tensor& tensor) {
  if (is_python_parameter(tensor)) return Lineage::weights;
  const Lineage marked = internals::lineage_of(tensor);
  const bool is_written = marked == Lineage::weights && version_of(tensor) != 0;
  return is_written ? Lineage::data : marked;
}

bool is_transposed_convolution(const Call& call);

}  // namespace dropcast
