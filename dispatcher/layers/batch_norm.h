// Batch norm on values that are stored with their channels innermost, with fp32 parameters and
// statistics. Its output is left to the window, where an activation and a residual sum can join it.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

// All tensors but the input may be undefined.
struct BatchNorm {
  at::Tensor input;
  at::Tensor weight;
  at::Tensor bias;
  at::Tensor running_mean;
  at::Tensor running_variance;
  bool training;
  double momentum;
  double epsilon;

  // False leaves the call, and any error in it, to ATen.
  bool suits_kernel() const;
  at::Tensor run() const;
};

}  // namespace dropcast
