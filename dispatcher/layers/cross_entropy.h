// Cross-entropy with class indices, in fp32 arithmetic and without a matrix of log-probabilities.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

struct CrossEntropy {
  at::Tensor logits;  // stored in 16 bits
  at::Tensor targets;
  int64_t reduction;  // an at::Reduction
  int64_t ignored_target;

  // False leaves the call, and any error in it, to ATen.
  bool suits_kernel() const;
  // The loss in fp32.
  at::Tensor run() const;
};

}  // namespace dropcast
