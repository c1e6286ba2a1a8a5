// cuDNN's convolutions add no bias, so ATen does that in a pass of its own, and sums its gradient
// in another. In the window, both join the work around them.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Runs a convolution whose arguments are cast, and passes its input's layout on.
void run_convolution(Call& call);

}  // namespace dropcast
