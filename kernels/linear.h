// A linear layer as one autograd node, whose products write each gradient in its final dtype.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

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

// The rest have no history, and are for use under BareOperators.

// Whether cuBLAS writes the product of two such 16-bit matrices in fp32.
bool has_wide_product(c10::Device device, c10::ScalarType dtype);
// In fp32 if that is `wanted`, and otherwise in the matrices' 16-bit dtype.
at::Tensor product(const at::Tensor& left, const at::Tensor& right, c10::ScalarType wanted);
// In fp32, for a 16-bit matrix.
at::Tensor column_sums(const at::Tensor& matrix);

}  // namespace dropcast::kernels
