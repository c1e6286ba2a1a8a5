// A linear layer as one autograd node, whose products write each gradient in its final dtype.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/autograd.h"
#include "kernels/cublas.h"

namespace dropcast::kernels {

constexpr const char* kLinearNode = "DropcastLinearBackward";

// An argument, and its values in 16 bits. They are one tensor if it needed no cast.
struct Operand {
  at::Tensor source;
  at::Tensor values;
};

// How a weight's two dimensions are ordered: as for `linear`, or as for `addmm`.
enum class WeightOrder : uint8_t { out_in, in_out };

// False leaves the call, and any error in it, to ATen. `bias` may be undefined.
bool suits_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                  WeightOrder order);
at::Tensor linear(const Operand& input, const Operand& weight, const Operand& bias,
                  WeightOrder order);

// Whether the layer, given such a gradient now, can write its sums in fp32 without a stop in fp16.
bool can_sum_in_fp32(const at::Tensor& gradient);

// The layer in FP8 shares these.
bool has_sizes_of_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                         WeightOrder order);
at::Tensor as_matrix(const at::Tensor& tensor);
// The result's gradient, in memory. It also sums the bias's, if that is needed.
at::Tensor gradient_matrix(const Backward& backward, at::Tensor& bias_gradient);
Tensors linear_gradients_by_aten(const Backward& backward, const at::Tensor& input_values,
                                 const at::Tensor& weight_values, WeightOrder order,
                                 at::IntArrayRef input_sizes);

// The rest have no history, and are for use under BareOperators.

// Whether cuBLAS writes the product of two such 16-bit matrices in fp32.
bool has_wide_product(c10::Device device, c10::ScalarType dtype);
// In fp32 if that is `wanted`, and otherwise in the matrices' 16-bit dtype.
at::Tensor product(const at::Tensor& left, const at::Tensor& right, c10::ScalarType wanted);
// Into a new contiguous matrix, and with `rectifies` through a ReLU. It needs a bias.
void write_product(const Product& product, at::Tensor result, bool rectifies);
// In fp32, for a 16-bit matrix.
at::Tensor column_sums(const at::Tensor& matrix);

}  // namespace dropcast::kernels
