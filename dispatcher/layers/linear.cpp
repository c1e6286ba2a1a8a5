#include "dispatcher/layers/linear.h"

#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "dispatcher/launch/cublas.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/reductions.h"
#include "dispatcher/lazy/products.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

at::Tensor input_gradient(const Backward& backward, const at::Tensor& gradient,
                          const at::Tensor& weight, at::IntArrayRef sizes) {
  // In fp16, the factor that scales the gradient may leave no room for the sums.
  const c10::ScalarType wanted = backward.gradient_dtype_of(kInput);
  const c10::ScalarType stored = weight.scalar_type() == c10::kHalf ? wanted : weight.scalar_type();
  const at::Tensor result = reshaped(product(gradient, weight, stored), sizes);
  return wanted == c10::kFloat ? handed_over(result, wanted) : result;
}

// The weight's gradient gets the weight's strides, or autograd would copy it.
Tensors gradients(const Backward& backward, WeightOrder order, at::IntArrayRef input_sizes,
                  bool weight_is_row_major) {
  Tensors results(3);
  const at::Tensor gradient = gradient_matrix(backward, results[kBias]);
  const bool out_in = order == WeightOrder::out_in;
  if (backward.needs(kInput)) {
    const at::Tensor& weight = backward.saved[kWeight];
    results[kInput] =
        input_gradient(backward, gradient, out_in ? weight : transposed(weight), input_sizes);
  }
  if (backward.needs(kWeight)) {
    const c10::ScalarType dtype = backward.gradient_dtype_of(kWeight);
    at::Tensor stored;
    lazy::read_values(
        values_of(backward.saved[kInput], gradient.scalar_type()), [&](const at::Tensor& input) {
          stored = out_in == weight_is_row_major ? product(transposed(gradient), input, dtype)
                                                 : product(transposed(input), gradient, dtype);
        });
    results[kWeight] = weight_is_row_major ? stored : transposed(stored);
  }
  return results;
}

// Without the window, floats that another node has saved are in memory anyway. A copy beside them
// would take half as much again as fp32 does.
at::Tensor input_to_save(const at::Tensor& source, const at::Tensor& matrix) {
  const size_t own_holders = source.is_view() ? 2 : 1;
  const bool is_held = source.grad_fn() && source.scalar_type() == c10::kFloat &&
                       source.is_contiguous() && storage_of(source).use_count() > own_holders &&
                       !lazy::may_defer(source);
  return is_held ? reshaped(source, matrix.sizes()) : matrix;
}

}  // namespace

bool has_sizes_of_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                         WeightOrder order) {
  const bool out_in = order == WeightOrder::out_in;
  return weight.dim() == 2 && input.dim() >= 1 && input.size(-1) == weight.size(out_in ? 1 : 0) &&
         (!bias.defined() || (bias.dim() == 1 && bias.size(0) == weight.size(out_in ? 0 : 1)));
}

bool suits_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                  WeightOrder order) {
  // A checkpoint must get the same tensors with a dispatch mode as without.
  return are_plain_together({input, weight, bias}) &&
         (!operators_are_observed() || saved_tensors_are_hooked()) &&
         (order == WeightOrder::out_in || input.dim() == 2) &&
         has_sizes_of_linear(input, weight, bias, order);
}

at::Tensor gradient_matrix(const Backward& backward, at::Tensor& bias_gradient) {
  // The launch that stores a pending gradient then adds up its columns too.
  if (const at::Tensor& given = backward.gradients[0];
      backward.needs(kBias) && given.is_contiguous()) {
    bias_gradient = lazy::record_column_sums(reshaped(given, matrix_sizes(given)));
  }
  at::Tensor gradient = as_matrix(backward.gradients[0]);
  materialize(gradient);
  if (backward.needs(kBias)) {
    bias_gradient.defined() ? materialize(bias_gradient)
                            : void(bias_gradient = column_sums(gradient));
  }
  return gradient;
}

Tensors linear_gradients_by_aten(const Backward& backward, const at::Tensor& input_values,
                                 const at::Tensor& weight_values, WeightOrder order,
                                 at::IntArrayRef input_sizes) {
  const at::Tensor& given = backward.gradients[0];
  // Its factor may count on sums in fp32. It comes in fp32 if fp16 could not hold it.
  const bool widens = given.scalar_type() == c10::kHalf && can_sum_in_fp32(given);
  const c10::ScalarType dtype = widens ? c10::kFloat : given.scalar_type();
  const at::Tensor gradient = given.reshape({-1, given.size(-1)}).to(dtype);
  const bool out_in = order == WeightOrder::out_in;
  Tensors results(3);
  if (backward.needs(kInput)) {
    const at::Tensor weight = backward.as_input(kWeight, weight_values).to(dtype);
    results[kInput] = gradient.mm(out_in ? weight : weight.t()).reshape(input_sizes);
  }
  if (backward.needs(kWeight)) {
    const at::Tensor input = backward.as_input(kInput, input_values.reshape(input_sizes))
                                 .reshape({-1, input_sizes.back()})
                                 .to(dtype);
    results[kWeight] = out_in ? gradient.t().mm(input) : input.t().mm(gradient);
  }
  if (backward.needs(kBias)) results[kBias] = gradient.sum(0, false, c10::kFloat);
  return results;
}

at::Tensor linear(const LoweredArgument& input, const LoweredArgument& weight,
                  const LoweredArgument& bias, WeightOrder order) {
  const at::Tensor matrix = as_matrix(input.values);
  materialize(weight.values);
  materialize(bias.values);
  const at::Tensor right = order == WeightOrder::out_in ? transposed(weight.values) : weight.values;
  at::Tensor output;
  lazy::read_values(matrix, [&](const at::Tensor& left) {
    if (bias.values.defined()) output = lazy::record_product(left, right, bias.values);
    if (!output.defined() && !operators_are_observed())
      output = planned_product(left, right, bias.values, left.scalar_type());
    if (output.defined()) return;
    const BareOperators bare;
    output = bias.values.defined() ? at::addmm(bias.values, left, right) : at::mm(left, right);
  });
  const at::DimVector input_sizes(input.source.sizes());
  at::DimVector output_sizes = input_sizes;
  output_sizes.back() = output.size(1);
  output.unsafeGetTensorImpl()->set_sizes_contiguous(output_sizes);

  const std::array inputs{input.source, weight.source, bias.source};
  if (!needs_history(inputs)) return output;
  const bool row_major = weight.source.stride(1) <= weight.source.stride(0);
  record_backward(
      kLinearNode, inputs, output,
      {weight.source.requires_grad() ? input_to_save(input.source, matrix) : at::Tensor(),
       input.source.requires_grad() ? weight.values : at::Tensor()},
      [=](const Backward& backward) {
        return backward.use_aten || backward.gradients[0].scalar_type() == c10::kFloat
                   ? linear_gradients_by_aten(backward, backward.saved[kInput],
                                              backward.saved[kWeight], order, input_sizes)
                   : gradients(backward, order, input_sizes, row_major);
      });
  return output;
}

}  // namespace dropcast
