// Products through cuBLASLt, with a plan that is kept for each shape. ATen describes the product
// and picks its kernel afresh at each call, which costs the host more than the launch does.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

// left @ right + bias in `dtype`, with no history, for plain 16-bit matrices. `bias` may be
// undefined. An undefined result leaves the product to ATen.
at::Tensor planned_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias,
                           c10::ScalarType dtype);

}  // namespace dropcast::kernels
