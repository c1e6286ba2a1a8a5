#include "dispatcher/layers/row_norm.h"

#include <ATen/ops/layer_norm.h>
#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>

#include <limits>

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

enum SavedRowStatistic : uint8_t { kMeans = kMoments, kInverseDeviations };

// The kernel writes the input's gradient in the dtype of the rows, and fp16 could not hold it.
at::Tensor bf16_if_stored_so(const at::Tensor& tensor) {
  at::Tensor stored = as_stored(tensor);
  return stored.scalar_type() == c10::kBFloat16 ? stored : tensor;
}

struct OrderedRows {
  at::Tensor values;
  cuda::RowOrder order;
};

// Attention layers swap the batch and the sequence, and a copy would cost as much as the kernel.
OrderedRows ordered_rows(const at::Tensor& tensor, int64_t width) {
  const bool has_runs = tensor.dim() == 3 && !tensor.is_contiguous() && tensor.size(2) == width &&
                        tensor.strides() == at::IntArrayRef{width, tensor.size(0) * width, 1} &&
                        tensor.numel() <= std::numeric_limits<int>::max() && is_aligned(tensor);
  if (!has_runs) return {for_kernel(tensor), {0, 0, width}};
  return {tensor, {static_cast<int>(tensor.size(1)), tensor.stride(0), tensor.stride(1)}};
}

struct RowNormGradients {
  at::DimVector normalized_shape;
  double epsilon;
  bool centered;

  Tensors use_aten(const Backward& backward) const {
    const at::Tensor& input = backward.saved[kInput];
    // No gradient depends on the bias's values.
    const at::Tensor bias = backward.needs(kBias)
                                ? at::zeros(normalized_shape, input.options().dtype(c10::kFloat))
                                : at::Tensor();
    return backward.differentiate({input, backward.saved[kWeight], bias}, [&](const Tensors& in) {
      if (centered) {
        return Tensors{
            at::layer_norm(in[kInput], normalized_shape, in[kWeight], in[kBias], epsilon)};
      }
      const at::Tensor rows = in[kInput].flatten(-static_cast<int64_t>(normalized_shape.size()));
      const at::Tensor scaled =
          rows.mul(rows.square().mean(-1, true).add(epsilon).rsqrt()).reshape(input.sizes());
      return Tensors{in[kWeight].defined() ? scaled.mul(in[kWeight]) : scaled};
    });
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return use_aten(backward);
    const int64_t width = c10::multiply_integers(normalized_shape);
    const auto [input, input_order] = ordered_rows(backward.saved[kInput], width);
    const at::Tensor weight = for_kernel(backward.saved[kWeight]);
    const at::Tensor means = for_kernel(backward.saved[kMeans]);
    const at::Tensor inverse_deviations = for_kernel(backward.saved[kInverseDeviations]);
    const auto [gradient, gradient_order] =
        ordered_rows(input.scalar_type() == c10::kHalf ? backward.gradients[0]
                                                       : bf16_if_stored_so(backward.gradients[0]),
                     width);
    const c10::Device device = input.device();
    const cuda::Shape shape = rows_of(input, width);
    Tensors results{uninitialised(device, input.sizes(), input.scalar_type()), {}, {}};
    for (const LayerInput parameter : {kWeight, kBias}) {
      if (!backward.needs(parameter)) continue;
      results[parameter] = uninitialised(device, normalized_shape, c10::kFloat);
    }
    const at::Tensor scratch =
        uninitialised(device, {info_of(device).multiprocessors, 2, shape.width}, c10::kFloat);
    run_task(cuda::RowNormBackward{shape, typed_source(input), input_order, typed_source(gradient),
                                   gradient_order, source<float>(weight), source<float>(means),
                                   source<float>(inverse_deviations), target(results[kInput]),
                                   target<float>(results[kWeight]), target<float>(results[kBias]),
                                   target<float>(scratch), centered},
             device);
    results[kInput] = handed_over(results[kInput], backward.dtype_of(kInput));
    return results;
  }
};

}  // namespace

bool RowNorm::suits_kernel() const {
  if (!may_use_kernels({input, weight, bias}) || !element_of(input.scalar_type())) return false;
  const at::IntArrayRef shape(normalized_shape);
  const auto fits = [&](const at::Tensor& parameter) {
    return !parameter.defined() ||
           (parameter.scalar_type() == c10::kFloat && parameter.sizes() == shape);
  };
  const at::IntArrayRef sizes = input.sizes();
  const int64_t width = c10::multiply_integers(shape);
  return shape.size() <= sizes.size() && sizes.slice(sizes.size() - shape.size()) == shape &&
         fits(weight) && fits(bias) && is_kernel_width(width) && width <= cuda::kWidestRowNorm;
}

at::Tensor RowNorm::rows() const {
  return bf16_if_stored_so(input);
}

RowNorm::Result RowNorm::run(std::optional<c10::ScalarType> copy_dtype) const {
  const c10::Device device = input.device();
  const at::Tensor rows = for_kernel(this->rows());
  const at::Tensor scales = for_kernel(weight);
  const at::Tensor shifts = for_kernel(bias);
  const cuda::Shape shape = rows_of(rows, c10::multiply_integers(normalized_shape));
  Saved saved{rows, scales, {}, {}};
  if (needs_history({input, weight, bias})) {
    if (centered) saved.means = uninitialised(device, {shape.rows}, c10::kFloat);
    saved.inverse_deviations = uninitialised(device, {shape.rows}, c10::kFloat);
  }

  Result result{uninitialised(device, input.sizes(), c10::kFloat), {}};
  if (copy_dtype) result.short_copy = uninitialised(device, input.sizes(), *copy_dtype);
  const at::Tensor& narrow = result.short_copy;
  const cuda::Input values = typed_source(rows);
  const cuda::Output none{nullptr, values.element == Element::f32 ? Element::bf16 : values.element};
  run_task(
      cuda::RowNorm{shape, values, source<float>(scales), source<float>(shifts),
                    target<float>(result.output), narrow.defined() ? typed_target(narrow) : none,
                    target<float>(saved.means), target<float>(saved.inverse_deviations),
                    static_cast<float>(epsilon), centered},
      device);
  record_history(result.output, saved);
  return result;
}

void RowNorm::record_history(const at::Tensor& output, const Saved& saved) const {
  const std::array inputs{input, weight, bias};
  if (!needs_history(inputs)) return;
  record_backward(centered ? "DropcastLayerNormBackward" : "DropcastRmsNormBackward", inputs,
                  output, {saved.rows, saved.weight, saved.means, saved.inverse_deviations},
                  RowNormGradients{normalized_shape, epsilon, centered});
}

}  // namespace dropcast
