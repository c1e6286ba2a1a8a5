// Group norm and instance norm as steps in the window, in the layout that the input is stored in.
//
// One pass finds the statistics, and one the sums of the backward pass. The output and the input's
// gradient stay pending, so activations, casts and changes of layout join them.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::lazy {

// The weight and the bias may be undefined.
struct GroupNorm {
  at::Tensor input;
  at::Tensor weight;
  at::Tensor bias;
  int64_t groups;
  double epsilon;

  // The result is contiguous. It is undefined if the call, and any error in it, is left to ATen.
  at::Tensor run(c10::ScalarType dtype) const;
};

}  // namespace dropcast::lazy
