// A matrix product for cuBLASLt, as a plain value: result = a @ b + bias, in cuBLAS's terms.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dropcast::runtime {

enum class NumberType : uint16_t { f32, f16, bf16, e4m3, e5m2 };

// As it lies in memory: column after column.
struct Matrix {
  int32_t rows;
  int32_t columns;
  int32_t leading;  // elements from one column to the next
  NumberType type;
  uint16_t is_transposed;

  bool operator==(const Matrix&) const = default;
};

// All that decides which kernel runs.
struct ProductShape {
  Matrix a;
  Matrix b;
  Matrix result;
  uint16_t alignment;  // of every address, in bytes
  bool has_bias;
  bool sums_fast;

  bool operator==(const ProductShape&) const = default;
};

struct ProductLaunch {
  ProductShape shape;
  const void* a;
  const void* b;
  const void* bias;
  const void* scale_of_a;  // each is one float for FP8, and null otherwise
  const void* scale_of_b;
  void* result = nullptr;
  void* workspace = nullptr;  // of ProductKernel::workspace_bytes
  // A ReLU follows the bias. The kernel is the same with it, and so is the order of adding.
  bool rectifies = false;
};

// The kernel that cuBLASLt has chosen for a shape.
struct ProductKernel {
  size_t workspace_bytes;
  int family;
};

}  // namespace dropcast::runtime
