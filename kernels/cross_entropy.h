// Cross-entropy with class indices, in fp32 arithmetic and without a matrix of log-probabilities.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

struct CrossEntropy {
  at::Tensor logits;  // 16-bit, or fp32 that holds 16-bit values
  at::Tensor targets;
  int64_t reduction;  // an at::Reduction
  int64_t ignored_target;

  // False leaves the call, and any error in it, to ATen.
  bool suits_kernel() const;
  // The loss in fp32. `short_dtype` is the one that the logits' values are in.
  at::Tensor run(c10::ScalarType short_dtype) const;
};

}  // namespace dropcast::kernels
