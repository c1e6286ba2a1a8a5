#include "kernels/batch_norm.h"

#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/zeros.h>

#include "kernels/autograd.h"
#include "kernels/later.h"
#include "kernels/launch.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

// In the window, an activation and a residual sum can join it. The bits are the same either way.
at::Tensor scale_channels(const at::Tensor& input, const at::Tensor& factors) {
  at::DimVector per_channel(input.dim() - 1, 1);
  per_channel[0] = input.size(1);
  const at::Tensor shifts = reshaped(factors, per_channel);
  shifts.unsafeGetTensorImpl()->set_storage_offset(input.size(1));
  at::Tensor output = scale_later(input, reshaped(factors, per_channel), shifts);
  if (output.defined()) return output;
  output = uninitialised_like(input, input.scalar_type());
  run(cuda::ScaleColumns{rows_of(input, input.size(1)), typed_source(input), source<float>(factors),
                         target(output)},
      input.device());
  return output;
}

struct BatchNormGradients {
  double epsilon;
  bool auto_channels_last;

  Tensors use_aten(const Backward& backward) const {
    // The gradients must come out in the layout that the job expects.
    const at::Tensor& saved = backward.saved[kInput];
    const at::Tensor input = auto_channels_last ? saved.contiguous() : saved;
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
    const at::Tensor gradient = for_kernel(backward.gradients[0], format);
    const c10::Device device = input.device();
    const cuda::Shape shape = rows_of(input, input.size(1));
    Tensors results{backward.needs(kInput)
                        ? uninitialised(device, input.sizes(), input.scalar_type(), format)
                        : at::Tensor(),
                    uninitialised(device, {shape.width}, c10::kFloat),
                    uninitialised(device, {shape.width}, c10::kFloat)};
    const at::Tensor scratch = column_scratch(device, shape.width);
    run(cuda::BatchNormBackward{shape, typed_source(input), source(gradient),
                                source<float>(backward.saved[kWeight]),
                                source<float>(backward.saved[kMoments]), target(results[kInput]),
                                target<float>(results[kWeight]), target<float>(results[kBias]),
                                target<float>(scratch), static_cast<float>(epsilon)},
        device);
    if (auto_channels_last && results[kInput].defined()) inherit_layout(results[kInput]);
    for (const LayerInput parameter : {kWeight, kBias}) {
      if (!backward.needs(parameter)) results[parameter].reset();
    }
    return results;
  }
};

}  // namespace

bool BatchNorm::suits_kernel() const {
  if (!may_use_kernels({input, weight, bias, running_mean, running_variance}) ||
      !element_of(input.scalar_type()) || input.scalar_type() == c10::kFloat) {
    return false;
  }
  // A checkpoint may find its input in another layout when it recomputes, and has to save the same
  // tensors both times.
  if (needs_history({input, weight, bias}) && (!training || saved_tensors_are_hooked()))
    return false;
  const c10::MemoryFormat format = channels_innermost(input);
  if ((format == c10::MemoryFormat::Contiguous && input.dim() != 2) ||
      !input.is_contiguous(format) || !is_aligned(input) || !is_kernel_width(input.size(1))) {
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
  const cuda::Shape shape = rows_of(input, input.size(1));
  const at::Tensor factors = uninitialised(device, {2, shape.width}, c10::kFloat);
  const at::Tensor moments =
      training ? uninitialised(device, {2, shape.width}, c10::kFloat) : at::Tensor();
  const at::Tensor scratch = training ? column_scratch(device, shape.width) : at::Tensor();
  kernels::run(
      cuda::BatchNorm{shape, typed_source(input), source<float>(weight), source<float>(bias),
                      target<float>(running_mean), target<float>(running_variance),
                      target<float>(moments), target<float>(scratch), target<float>(factors),
                      static_cast<float>(momentum), static_cast<float>(epsilon)},
      device);
  at::Tensor output = scale_channels(input, factors);
  if (const std::array inputs{input, weight, bias}; needs_history(inputs)) {
    record("DropcastBatchNormBackward", inputs, output, {input, weight, moments},
           BatchNormGradients{epsilon, is_auto_channels_last(input)});
  }
  return output;
}

}  // namespace dropcast::kernels
