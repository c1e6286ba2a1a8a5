// Picks the power of two that brings a tensor into fp16's range, on the device and with no wait.
// Only ATen's operators touch tensors that are not plain, so tracers and transforms can follow.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace dropcast {

// How many times the scaled tensors' norm a result can be.
struct Gain {
  double least;
  at::Tensor of_operands;  // may be undefined
};

// At least the largest of the tensors' norms: a number, or a vector of sums for `scale_for` to
// finish. No element of a product exceeds its factors' norms multiplied.
at::Tensor bound_on_norms(at::TensorList operands);

struct Scale {
  at::Tensor factor;
  at::Tensor inverse;
};
// Values that are not finite do not count, so they spoil no others.
Scale scale_for(at::TensorList tensors, const Gain& gain, std::optional<double> most);

// The same for a plain run on a GPU, in two launches at most. It writes the run times its factor to
// `halves`, and the factor and its inverse to `factors`.
void scale_by_kernel(const at::Tensor& run, const Gain& gain, const at::Tensor& halves,
                     const at::Tensor& factors);

// Computed in fp32 at least, with the product of both factors if there are two. It is
// differentiable.
at::Tensor times(const at::Tensor& tensor, const at::Tensor& factor, c10::ScalarType dtype,
                 const at::Tensor& other_factor = {});

}  // namespace dropcast
