// Products through cuBLASLt, with a plan that is kept for each shape. ATen describes the product
// and picks its kernel afresh at each call, which costs the host more than the launch does.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

// left @ right + bias, for plain 16-bit matrices. `bias` may be undefined.
struct Product {
  const at::Tensor& left;
  const at::Tensor& right;
  const at::Tensor& bias;
};

// In `dtype`, with no history. An undefined result leaves the product to ATen.
at::Tensor planned_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias,
                           c10::ScalarType dtype);

// The same into a new contiguous matrix. With `rectifies`, which needs a bias, the same kernel also
// applies a ReLU. False if cuBLASLt cannot do that.
bool write_planned_product(const Product& product, const at::Tensor& result, bool rectifies);

}  // namespace dropcast::kernels
