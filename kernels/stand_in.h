// Both ways between 16 bits and the fp32 tensors that stand in for them. In the window neither way
// moves any data, and nor does its gradient. See Note [Stand-ins].
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

// Differentiable. The result's memory must be dropcast's alone, and never be written again.
at::Tensor stand_in_for(const at::Tensor& result);

// The 16 bits that a plain tensor is still waiting to be widened from, for reading only, and with
// no history. They have its strides, or are auto channels-last. Undefined if there are none such.
at::Tensor original_of(const at::Tensor& wide, c10::ScalarType dtype, bool channels_last);

// Tells autograd that the new `narrow` is `wide` in 16 bits. The gradient comes back as a stand-in.
void record_narrowing(const at::Tensor& wide, const at::Tensor& narrow);

}  // namespace dropcast::kernels
