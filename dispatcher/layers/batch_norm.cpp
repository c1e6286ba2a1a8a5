#include "dispatcher/layers/batch_norm.h"

#include <ATen/ops/addcmul.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/zeros.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/ops/scaling.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

at::Tensor scale_channels(const at::Tensor& input, const at::Tensor& factors) {
  at::DimVector per_channel(input.dim() - 1, 1);
  per_channel[0] = input.size(1);
  const at::Tensor shifts = reshaped(factors, per_channel);
  shifts.unsafeGetTensorImpl()->set_storage_offset(input.size(1));
  const at::Tensor scales = reshaped(factors, per_channel);
  if (at::Tensor output = lazy::record_scaling(input, scales, shifts); output.defined())
    return output;
  const BareOperators bare;
  at::Tensor output = uninitialised_like(input, input.scalar_type());
  return at::addcmul_out(output, shifts, input, scales);
}

struct BatchNormGradients {
  double epsilon;
  Appearance appearance;

  Tensors use_aten(const Backward& backward) const {
    // The gradients must come out in the layout that the job expects.
    const at::Tensor& saved = backward.saved[kInput];
    const at::Tensor input =
        appearance.layout == c10::MemoryFormat::Contiguous ? saved.contiguous() : saved;
    // No gradient depends on the bias's values.
    const at::Tensor bias = backward.needs(kBias)
                                ? at::zeros({input.size(1)}, input.options().dtype(c10::kFloat))
                                : at::Tensor();
    return backward.differentiate({input, backward.saved[kWeight], bias}, [&](const Tensors& in) {
      return Tensors{std::get<0>(
          at::native_batch_norm(in[kInput], in[kWeight], in[kBias], {}, {}, true, 0, epsilon))};
    });
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return use_aten(backward);
    const at::Tensor& input = backward.saved[kInput];
    const c10::MemoryFormat format = channels_innermost(input);
    const at::Tensor gradient =
        for_kernel(values_of(backward.gradients[0], appearance.gradient_dtype, format), format);
    const c10::Device device = input.device();
    const cuda::Shape shape = rows_of(input, input.size(1));
    Tensors results{backward.needs(kInput)
                        ? uninitialised(device, input.sizes(), gradient.scalar_type(), format)
                        : at::Tensor(),
                    uninitialised(device, {shape.width}, c10::kFloat),
                    uninitialised(device, {shape.width}, c10::kFloat)};
    const at::Tensor scratch = column_scratch(device, shape.width);
    run_task(
        cuda::BatchNormBackward{shape, typed_source(input), typed_source(gradient),
                                source<float>(backward.saved[kWeight]),
                                source<float>(backward.saved[kMoments]), target(results[kInput]),
                                target<float>(results[kWeight]), target<float>(results[kBias]),
                                target<float>(scratch), static_cast<float>(epsilon)},
        device);
    results[kInput] = appearance.given_to(results[kInput]);
    for (const LayerInput parameter : {kWeight, kBias}) {
      if (!backward.needs(parameter)) results[parameter].reset();
    }
    return results;
  }
};

}  // namespace

bool BatchNorm::suits_kernel() const {
  if (!may_use_kernels({input, weight, bias, running_mean, running_variance}) ||
      !element_of(input.scalar_type()) || !lazy::may_defer(input) ||
      (needs_history({input, weight, bias}) && !training)) {
    return false;
  }
  // The job's own floats are left to cuDNN.
  const at::Tensor stored = as_stored(input);
  const c10::MemoryFormat format = channels_innermost(input);
  if ((input.scalar_type() == c10::kFloat && stored.is_same(input)) ||
      (format == c10::MemoryFormat::Contiguous && input.dim() != 2) ||
      !input.is_non_overlapping_and_dense() || !stored.is_contiguous(format) ||
      !is_aligned(stored) || !is_kernel_width(input.size(1))) {
    return false;
  }
  for (const at::Tensor* each : {&weight, &bias, &running_mean, &running_variance}) {
    if (each->defined() && (each->scalar_type() != c10::kFloat || each->numel() != input.size(1) ||
                            each->dim() != 1 || !each->is_contiguous() || !is_aligned(*each))) {
      return false;
    }
  }
  if (running_mean.defined() != running_variance.defined() ||
      needs_history({running_mean, running_variance})) {
    return false;
  }
  return training ? input.numel() > input.size(1) : running_mean.defined();
}

at::Tensor BatchNorm::run() const {
  const c10::Device device = input.device();
  const at::Tensor stored = as_stored(input);
  const cuda::Shape shape = rows_of(input, input.size(1));
  const at::Tensor factors = uninitialised(device, {2, shape.width}, c10::kFloat);
  const at::Tensor moments =
      training ? uninitialised(device, {2, shape.width}, c10::kFloat) : at::Tensor();
  const at::Tensor scratch = training ? column_scratch(device, shape.width) : at::Tensor();
  run_task(cuda::BatchNorm{shape, typed_source(stored), source<float>(weight), source<float>(bias),
                           target<float>(running_mean), target<float>(running_variance),
                           target<float>(moments), target<float>(scratch), target<float>(factors),
                           static_cast<float>(momentum), static_cast<float>(epsilon)},
           device);
  at::Tensor output = scale_channels(input, factors);
  if (const std::array inputs{input, weight, bias}; needs_history(inputs)) {
    record_backward("DropcastBatchNormBackward", inputs, output, {stored, weight, moments},
                    BatchNormGradients{epsilon, {input, stored}});
  }
  return output;
}

}  // namespace dropcast
