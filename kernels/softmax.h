// Softmax and log-softmax in fp32 arithmetic, over the last dimension of a 16-bit tensor.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

// False leaves the call, and any error in it, to ATen.
bool suits_softmax(const at::Tensor& input, int64_t dimension);

// `dtype` is fp32 or the input's.
at::Tensor softmax(const at::Tensor& input, bool logarithm, c10::ScalarType dtype);

}  // namespace dropcast::kernels
