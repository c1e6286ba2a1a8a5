// Batch norm on 16-bit input whose channels are innermost, with fp32 parameters and statistics.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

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

}  // namespace dropcast::kernels
