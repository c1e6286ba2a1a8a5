// What the tensors of a call are to a model.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/moved_storage.h"
#include "dispatcher/internals/python_class.h"
#include "kernels/raw_tensor.h"

namespace dropcast {

// The tensors that a layer or product computes with, less an addend and `out`.
using Operands = c10::SmallVector<const at::Tensor*, 4>;
Operands operands_of(const Call& call);

// A leaf that requires grad, or a view of one such as `weight.T`.
inline bool is_parameter(const at::Tensor& tensor) {
  return tensor.requires_grad() && kernels::base_of(tensor).is_leaf();
}

// A reentrant checkpoint makes leaves of its inputs, which must recompute as they first ran.
inline bool is_lowered_parameter(const at::Tensor& tensor) {
  return internals::is_lowered(tensor) && is_parameter(tensor) && internals::backward_pass_id() < 0;
}

// Whether a 16-bit tensor must be widened in place before an operator sees it.
inline bool is_unsettled(const at::Tensor& tensor) {
  return internals::has_moved(tensor) ||
         (internals::has_autograd_data(tensor) && is_lowered_parameter(tensor));
}

// An nn.Parameter, frozen or not, or a view of one.
inline bool is_python_parameter(const at::Tensor& tensor) {
  return internals::python_class_of(kernels::base_of(tensor)) == "Parameter";
}

// The same, or a multiple or product of such tensors.
inline bool is_made_of_weights(const at::Tensor& tensor) {
  return is_python_parameter(tensor) || internals::has_weights_mark(tensor);
}

bool is_transposed_convolution(const Call& call);

}  // namespace dropcast
