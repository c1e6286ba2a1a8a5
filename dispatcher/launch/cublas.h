// Hands products of tensors to cuBLASLt, through plans that are kept for each shape.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

// What the numbers of each FP8 matrix are to be multiplied by: one float.
struct Fp8Scales {
  at::Tensor left;
  at::Tensor right;
  bool sums_fast;
};

// left @ right + bias, for plain matrices in 16 bits, or with `scales` in FP8. `bias` may be
// undefined.
struct Product {
  const at::Tensor& left;
  const at::Tensor& right;
  const at::Tensor& bias;
  const Fp8Scales* scales = nullptr;
};

// In `dtype`, with no history. An undefined result leaves the product to ATen.
at::Tensor planned_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias,
                           c10::ScalarType dtype, const Fp8Scales* scales = nullptr);

// The same into a new contiguous matrix. With `rectifies`, which needs a bias, the same kernel also
// applies a ReLU. False if cuBLASLt cannot do that.
bool write_planned_product(const Product& product, const at::Tensor& result, bool rectifies);

// The same, with ATen's operators for what cuBLASLt cannot do. It needs a bias.
void write_product(const Product& product, at::Tensor result, bool rectifies);

}  // namespace dropcast
