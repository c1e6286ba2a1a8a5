#include "kernels/linear.h"

#include <ATen/Context.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/mm.h>

#include "kernels/autograd.h"
#include "kernels/cast.h"
#include "kernels/cublas.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

at::Tensor as_matrix(const at::Tensor& tensor) {
  if (tensor.dim() == 2) return tensor;
  const int64_t width = tensor.size(-1);
  return reshaped(for_kernel(tensor), {tensor.numel() / width, width});
}

Tensors gradients_by_aten(const Backward& backward, WeightOrder order,
                          at::IntArrayRef input_sizes) {
  const at::Tensor gradient = backward.gradients[0].reshape({-1, backward.gradients[0].size(-1)});
  const bool out_in = order == WeightOrder::out_in;
  Tensors results(3);
  if (backward.needs(kInput)) {
    const at::Tensor weight = backward.as_input(kWeight, backward.saved[kWeight]);
    results[kInput] = gradient.mm(out_in ? weight : weight.t()).reshape(input_sizes);
  }
  if (backward.needs(kWeight)) {
    const at::Tensor input = backward.as_input(kInput, backward.saved[kInput].reshape(input_sizes))
                                 .reshape({-1, input_sizes.back()});
    results[kWeight] = out_in ? gradient.t().mm(input) : input.t().mm(gradient);
  }
  if (backward.needs(kBias)) results[kBias] = gradient.sum(0, false, c10::kFloat);
  return results;
}

// The weight's gradient gets the weight's strides, or autograd would copy it.
Tensors gradients(const Backward& backward, WeightOrder order, at::IntArrayRef input_sizes,
                  bool weight_is_row_major) {
  const at::Tensor gradient = as_matrix(backward.gradients[0]);
  finish(gradient);
  const bool out_in = order == WeightOrder::out_in;
  Tensors results(3);
  if (backward.needs(kBias)) results[kBias] = column_sums(gradient);
  if (backward.needs(kInput)) {
    const at::Tensor& weight = backward.saved[kWeight];
    results[kInput] =
        reshaped(product(gradient, out_in ? weight : transposed(weight), backward.dtype_of(kInput)),
                 input_sizes);
  }
  if (backward.needs(kWeight)) {
    const at::Tensor& input = backward.saved[kInput];
    const c10::ScalarType dtype = backward.dtype_of(kWeight);
    const at::Tensor stored = out_in == weight_is_row_major
                                  ? product(transposed(gradient), input, dtype)
                                  : product(transposed(input), gradient, dtype);
    results[kWeight] = weight_is_row_major ? stored : transposed(stored);
  }
  return results;
}

}  // namespace

bool suits_linear(const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
                  WeightOrder order) {
  if (!may_bypass_dispatcher({input, weight, bias}) || weight.dim() != 2) return false;
  const bool out_in = order == WeightOrder::out_in;
  return (out_in ? input.dim() >= 1 : input.dim() == 2) &&
         input.size(-1) == weight.size(out_in ? 1 : 0) &&
         (!bias.defined() || (bias.dim() == 1 && bias.size(0) == weight.size(out_in ? 0 : 1)));
}

at::Tensor linear(const Operand& input, const Operand& weight, const Operand& bias,
                  WeightOrder order) {
  const at::Tensor matrix = as_matrix(input.values);
  finish(matrix);
  const at::Tensor right = order == WeightOrder::out_in ? transposed(weight.values) : weight.values;
  at::Tensor output = planned_product(matrix, right, bias.values, matrix.scalar_type());
  if (!output.defined()) {
    const BareOperators bare;
    output = bias.values.defined() ? at::addmm(bias.values, matrix, right) : at::mm(matrix, right);
  }
  const at::DimVector input_sizes(input.source.sizes());
  at::DimVector output_sizes = input_sizes;
  output_sizes.back() = output.size(1);
  output.unsafeGetTensorImpl()->set_sizes_contiguous(output_sizes);

  const std::array inputs{input.source, weight.source, bias.source};
  if (!needs_history(inputs)) return output;
  const bool row_major = weight.source.stride(1) <= weight.source.stride(0);
  record("DropcastLinearBackward", inputs, output,
         {weight.source.requires_grad() ? matrix : at::Tensor(),
          input.source.requires_grad() ? weight.values : at::Tensor()},
         [=](const Backward& backward) {
           return backward.use_aten ? gradients_by_aten(backward, order, input_sizes)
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
