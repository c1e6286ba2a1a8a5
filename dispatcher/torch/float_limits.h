// The ranges of the floating dtypes.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

// The greatest finite value of a floating dtype.
double largest(c10::ScalarType dtype);

// The tensor, in its own dtype, with finite values clamped to the range of `dtype`.
at::Tensor saturated(const at::Tensor& tensor, c10::ScalarType dtype);

}  // namespace dropcast
