// A pending tensor may only repeat other memory, as `x.float().bfloat16()` does. A kernel that just
// reads it can read that memory, and the copy is made only if the job writes to either.
#pragma once

#include "kernels/later.h"

namespace dropcast::deferred {

// For kernels/later.h. False, with nothing done, if the tensor is no such copy.
bool read_original(const at::Tensor& tensor, kernels::Reader read);

}  // namespace dropcast::deferred
