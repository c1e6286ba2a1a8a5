// cuDNN's 16-bit convolutions are fastest on channels-last data, so the cast of the input also
// transposes it. They add no bias, so ATen does that in a pass of its own, and sums its gradient in
// another. In the window, both join the work around them.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether a lowered call is a convolution that gets another layout than the job's.
bool runs_channels_last(const Call& call);

// For a convolution whose arguments are cast, or its second derivative.
void run_convolution(Call& call);

}  // namespace dropcast
