#include "kernels/linear.h"

#include <ATen/Context.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>
#include <c10/core/GradMode.h>

#include "kernels/autograd.h"
#include "kernels/cast.h"
#include "kernels/cublas.h"
#include "kernels/formats.h"
#include "kernels/later.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

std::array<int64_t, 2> matrix_sizes(const at::Tensor& tensor) {
  return {tensor.numel() / tensor.size(-1), tensor.size(-1)};
}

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
    read_values(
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
                       !may_be_deferred(source);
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

bool can_sum_in_fp32(const at::Tensor& gradient) {
  return !c10::GradMode::is_enabled() && may_bypass_dispatcher(gradient) &&
         has_wide_product(gradient.device(), c10::kHalf);
}

at::Tensor as_matrix(const at::Tensor& tensor) {
  if (tensor.dim() == 2) return tensor;
  return reshaped(tensor.is_contiguous() ? tensor : for_kernel(tensor), matrix_sizes(tensor));
}

at::Tensor gradient_matrix(const Backward& backward, at::Tensor& bias_gradient) {
  // The launch that stores a pending gradient then adds up its columns too.
  if (const at::Tensor& given = backward.gradients[0];
      backward.needs(kBias) && given.is_contiguous()) {
    bias_gradient = sum_columns_later(reshaped(given, matrix_sizes(given)));
  }
  at::Tensor gradient = as_matrix(backward.gradients[0]);
  finish(gradient);
  if (backward.needs(kBias)) {
    bias_gradient.defined() ? finish(bias_gradient) : void(bias_gradient = column_sums(gradient));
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

at::Tensor linear(const Operand& input, const Operand& weight, const Operand& bias,
                  WeightOrder order) {
  const at::Tensor matrix = as_matrix(input.values);
  finish(weight.values);
  finish(bias.values);
  const at::Tensor right = order == WeightOrder::out_in ? transposed(weight.values) : weight.values;
  at::Tensor output;
  read_values(matrix, [&](const at::Tensor& left) {
    if (bias.values.defined()) output = product_later(left, right, bias.values);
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
  record(kLinearNode, inputs, output,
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

bool has_wide_product(c10::Device device, c10::ScalarType dtype) {
  constexpr int kFirstWithWideProducts = 8;  // Ampere
  return info_of(device).generation >= kFirstWithWideProducts &&
         (dtype == c10::kBFloat16 || !at::globalContext().allowFP16AccumulationCuBLAS());
}

at::Tensor product(const at::Tensor& left, const at::Tensor& right, c10::ScalarType wanted) {
  const bool is_wide = wanted == c10::kFloat && has_wide_product(left.device(), left.scalar_type());
  at::Tensor result = planned_product(left, right, {}, is_wide ? wanted : left.scalar_type());
  if (!result.defined()) result = is_wide ? at::mm(left, right, wanted) : at::mm(left, right);
  return wanted == c10::kFloat ? cast(result, wanted) : result;
}

void write_product(const Product& product, at::Tensor result, bool rectifies) {
  if (rectifies && write_planned_product(product, result, /*rectifies=*/true)) return;
  if (!write_planned_product(product, result, /*rectifies=*/false)) {
    at::addmm_out(result, product.bias, product.left, product.right);
  }
  if (rectifies) result.relu_();
}

at::Tensor column_sums(const at::Tensor& matrix) {
  const c10::Device device = matrix.device();
  // Like the other gradients there, it is then just what ATen's own formula gives.
  if (info_of(device).multiprocessors == 0) return cast(matrix.sum(0), c10::kFloat);
  if (!is_kernel_width(matrix.size(1)) || !matrix.is_contiguous() || !is_aligned(matrix)) {
    return matrix.sum(0, false, c10::kFloat);
  }
  const cuda::Shape shape = rows_of(matrix, matrix.size(1));
  at::Tensor sums = uninitialised(device, {shape.width}, c10::kFloat);
  const at::Tensor scratch = column_scratch(device, shape.width);
  run(cuda::ColumnSum{shape, typed_source(matrix), target<float>(sums), target<float>(scratch)},
      device);
  return sums;
}

}  // namespace dropcast::kernels
