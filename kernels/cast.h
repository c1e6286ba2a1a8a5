// Differentiable casts of any tensor.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "kernels/cuda/cast.h"

namespace dropcast::kernels {

// `tensor.to(dtype)`, through the window or the CUDA kernel where the tensor allows it.
at::Tensor cast(const at::Tensor& tensor, c10::ScalarType dtype,
                Overflow overflow = Overflow::infinity);

// Casts each tensor to its dtype, in one launch if they are alike. Undefined tensors stay so.
std::vector<at::Tensor> cast_each(at::TensorList tensors, c10::ArrayRef<c10::ScalarType> dtypes);

// The greatest finite value of a floating dtype.
double largest(c10::ScalarType dtype);

// The tensor, in its own dtype, with finite values clamped to the range of `dtype`.
at::Tensor saturated(const at::Tensor& tensor, c10::ScalarType dtype);

}  // namespace dropcast::kernels
