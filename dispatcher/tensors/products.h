// Products and sums of 16-bit matrices, which linear and recurrent layers share.
#pragma once

#include <ATen/core/Tensor.h>

#include <array>

namespace dropcast {

constexpr const char* kLinearNode = "DropcastLinearBackward";

// An argument, and its values in 16 bits. They are one tensor if it needed no cast.
struct LoweredArgument {
  at::Tensor source;
  at::Tensor values;
};

// Whether a linear layer, given such a gradient now, can write its sums in fp32 without a stop in
// fp16.
bool can_sum_in_fp32(const at::Tensor& gradient);

// Rows of the last dimension.
std::array<int64_t, 2> matrix_sizes(const at::Tensor& tensor);
at::Tensor as_matrix(const at::Tensor& tensor);

// The rest have no history, and are for use under BareOperators.

// Whether cuBLAS writes the product of two such 16-bit matrices in fp32.
bool has_wide_product(c10::Device device, c10::ScalarType dtype);
// In fp32 if that is `wanted`, and otherwise in the matrices' 16-bit dtype.
at::Tensor product(const at::Tensor& left, const at::Tensor& right, c10::ScalarType wanted);
// In fp32, with no stop in 16 bits on any device.
at::Tensor unrounded_product(const at::Tensor& left, const at::Tensor& right);
// Of fp32 matrices, on bf16's tensor cores. It keeps about 16 bits of each operand.
at::Tensor product_of_two_terms(const at::Tensor& left, const at::Tensor& right);
// In fp32, for a 16-bit matrix.
at::Tensor column_sums(const at::Tensor& matrix);

}  // namespace dropcast
