// Matrices in FP8, and their products. CPU tensors get the same rounding from ATen's operators.
//
// One factor scales a whole matrix, so the same numbers serve it and its transpose.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/cuda/tasks.h"

namespace dropcast {

using cuda::Fp8Kind;

// Row-major. The float that scales the numbers back follows them.
struct Fp8Matrix {
  at::Tensor bytes;  // uint8, so that no hook on saved tensors meets FP8. It may be undefined
  int64_t rows = 0;
  int64_t width = 0;
  Fp8Kind kind = Fp8Kind::activation;
};

// cuBLAS sums only along rows. The transpose's rows are padded with zeros.
struct Fp8Pair {
  Fp8Matrix straight;
  Fp8Matrix transposed;
};

struct Fp8Wish {
  bool straight = false;
  bool transposed = false;
  Fp8Kind kind = Fp8Kind::activation;
};

bool has_fp8(c10::Device device);
bool is_fp8_width(int64_t width);

// Of a plain matrix with such a width. Its Inf and NaN become NaN, and leave the scale alone.
// `maxima` is what `lazy::record_maxima` gave for it, and may be undefined.
Fp8Pair quantise(const at::Tensor& matrix, Fp8Wish wish, const at::Tensor& maxima = {});

// Both layouts of a weight in one buffer, as the weight cache keeps them.
int64_t bytes_of_pair(int64_t rows, int64_t width);
Fp8Pair pair_in(const c10::Storage& buffer, int64_t rows, int64_t width);
void quantise_into(const at::Tensor& matrix, const Fp8Pair& pair, const at::Tensor& maxima = {});

// In fp32.
at::Tensor dequantised(const Fp8Matrix& matrix);

// left @ right.T + bias. A bias is bf16, and so is `dtype` then.
at::Tensor fp8_product(const Fp8Matrix& left, const Fp8Matrix& right, const at::Tensor& bias,
                       c10::ScalarType dtype);

}  // namespace dropcast
