// The product of an fp32 tensor with its own transpose. ATen's backward pass gives each factor a
// gradient, and autograd adds them. One product gives that sum, in half the time and memory.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// False, with nothing done, if the call is no such product or would gain little.
bool run_gram_product(Call& call);

}  // namespace dropcast
