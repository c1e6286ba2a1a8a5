// A linear layer as one autograd node, whose products write each gradient in its final dtype.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/products.h"

namespace dropcast {

// How a weight's two dimensions are ordered: as for `linear`, or as for `addmm`.
enum class WeightOrder : uint8_t { out_in, in_out };

// False leaves the call, and any error in it, to ATen. `bias` may be undefined.
bool suits_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                  WeightOrder order);
at::Tensor linear(const LoweredArgument& input, const LoweredArgument& weight,
                  const LoweredArgument& bias, WeightOrder order);

// The layer in FP8 shares these.
bool has_sizes_of_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                         WeightOrder order);
// The result's gradient, in memory. It also sums the bias's, if that is needed.
at::Tensor gradient_matrix(const Backward& backward, at::Tensor& bias_gradient);
Tensors linear_gradients_by_aten(const Backward& backward, const at::Tensor& input_values,
                                 const at::Tensor& weight_values, WeightOrder order,
                                 at::IntArrayRef input_sizes);

}  // namespace dropcast
