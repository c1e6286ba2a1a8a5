// Differentiable casts of any tensor.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "kernels/cuda/cast.h"

namespace dropcast {

// `tensor.to(dtype)`, through the window or the CUDA kernel where the tensor allows it.
at::Tensor cast(const at::Tensor& tensor, c10::ScalarType dtype,
                Overflow overflow = Overflow::infinity);

// Casts each tensor to its dtype, in one launch if they are alike. Undefined tensors stay so.
std::vector<at::Tensor> cast_each(at::TensorList tensors, c10::ArrayRef<c10::ScalarType> dtypes);

}  // namespace dropcast
