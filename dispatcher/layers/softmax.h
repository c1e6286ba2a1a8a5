// Softmax and log-softmax in fp32 arithmetic, over the last dimension of 16-bit values.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

// False leaves the call, and any error in it, to ATen.
bool suits_softmax(const at::Tensor& input, int64_t dimension);

// The result is fp32.
at::Tensor softmax(const at::Tensor& input, bool logarithm);

}  // namespace dropcast
