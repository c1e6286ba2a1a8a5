#include "kernels/row_norm.h"

#include <ATen/ops/layer_norm.h>
#include <ATen/ops/zeros.h>
#include <c10/util/accumulate.h>

#include "kernels/autograd.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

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
    const at::Tensor input = for_kernel(backward.saved[kInput]);
    const at::Tensor weight = for_kernel(backward.saved[kWeight]);
    const at::Tensor moments = for_kernel(backward.saved[kMoments]);
    const at::Tensor gradient = for_kernel(backward.gradients[0]);
    const c10::Device device = input.device();
    const cuda::Shape shape = rows_of(input, c10::multiply_integers(normalized_shape));
    Tensors results{uninitialised(device, input.sizes(), input.scalar_type()), {}, {}};
    for (const LayerInput parameter : {kWeight, kBias}) {
      if (!backward.needs(parameter)) continue;
      results[parameter] = uninitialised(device, normalized_shape, c10::kFloat);
    }
    const at::Tensor scratch =
        uninitialised(device, {info_of(device).multiprocessors, 2, shape.width}, c10::kFloat);
    run(cuda::RowNormBackward{shape, typed_source(input), typed_source(gradient),
                              source<float>(weight), source<float>(moments),
                              target(results[kInput]), target<float>(results[kWeight]),
                              target<float>(results[kBias]), target<float>(scratch), centered},
        device);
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

RowNorm::Result RowNorm::run(c10::ScalarType dtype,
                             std::optional<c10::ScalarType> copy_dtype) const {
  const c10::Device device = input.device();
  const std::array inputs{input, weight, bias};
  const at::Tensor rows = for_kernel(input);
  const at::Tensor scales = for_kernel(weight);
  const at::Tensor shifts = for_kernel(bias);
  const cuda::Shape shape = rows_of(rows, c10::multiply_integers(normalized_shape));
  const at::Tensor moments =
      needs_history(inputs) ? uninitialised(device, {shape.rows, 2}, c10::kFloat) : at::Tensor();

  Result result{uninitialised(device, input.sizes(), dtype), {}};
  if (copy_dtype) result.short_copy = uninitialised(device, input.sizes(), *copy_dtype);
  const bool is_wide = dtype == c10::kFloat;
  const at::Tensor& narrow = is_wide ? result.short_copy : result.output;
  const cuda::Input values = typed_source(rows);
  const cuda::Output none{nullptr, values.element == Element::f32 ? Element::bf16 : values.element};
  kernels::run(cuda::RowNorm{shape, values, source<float>(scales), source<float>(shifts),
                             is_wide ? target<float>(result.output) : nullptr,
                             narrow.defined() ? typed_target(narrow) : none, target<float>(moments),
                             static_cast<float>(epsilon), centered},
               device);
  if (moments.defined()) {
    record(centered ? "DropcastLayerNormBackward" : "DropcastRmsNormBackward", inputs,
           result.output, {rows, scales, moments},
           RowNormGradients{normalized_shape, epsilon, centered});
  }
  return result;
}

}  // namespace dropcast::kernels
