// cuDNN's 16-bit convolutions are fastest on channels-last data, so the cast of the input also
// transposes it. They add no bias, so ATen does that in a pass of its own, and sums its gradient in
// another. In the window, both join the work around them.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether a lowered call is a convolution that gets another layout than the job's.
bool runs_channels_last(const Call& call);

// Whether the bias is better added in the window. The input is in 16 bits and in its last layout.
bool may_add_bias_later(const Call& call, const at::Tensor& input);

// Whether the convolution, or its second derivative, must be computed in fp32 and then rounded.
bool is_unsafe_in_16_bits(const Call& call);

// For a convolution whose arguments are cast, or its second derivative.
void run_atens_convolution(Call& call);

}  // namespace dropcast
