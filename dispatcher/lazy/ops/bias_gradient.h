// The gradient of a layer's result, and the sums down its columns that are its bias's.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::lazy {

struct SummedGradient {
  at::Tensor matrix;
  at::Tensor column_sums;  // in fp32, if they were asked for
};

// Both are in memory. The launch that stores a pending gradient adds up its columns too.
SummedGradient gradient_matrix(const at::Tensor& gradient, bool sums_columns);

}  // namespace dropcast::lazy
