// A large linear layer's product waits in the window, in case a ReLU is all that reads it. cuBLASLt
// then applies that as it stores. No generated kernel holds a product: it always runs first.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::lazy {

// left @ right + bias, for 16-bit tensors that are in memory. The result has no history, and is
// undefined if the window declines it.
at::Tensor record_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias);

}  // namespace dropcast::lazy
