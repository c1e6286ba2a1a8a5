// Batch norm on values that are stored with their channels innermost, with fp32 parameters and
// statistics. Its output is left to the window, where an activation and a residual sum can join it.
#include <ATen/ops/addcmul.h>
#include <ATen/ops/native_batch_norm.h>
#include <ATen/ops/zeros.h>

#include <algorithm>

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/scaling.h"
#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"

namespace dropcast {
namespace {

// The two rows of a matrix, as tensors that broadcast over the input.
std::array<at::Tensor, 2> by_channel(const at::Tensor& rows, const at::Tensor& input) {
  const at::Tensor first = reshaped(rows, channel_sizes(input));
  return {first, strided(first, first.sizes(), first.strides(), input.size(1))};
}

at::Tensor scale_channels(const at::Tensor& input, const at::Tensor& factors) {
  const auto [scales, shifts] = by_channel(factors, input);
  if (at::Tensor output = lazy::record_scaling(input, scales, shifts); output.defined())
    return output;
  at::Tensor output = uninitialised_like(input, input.scalar_type());
  return at::addcmul_out(output, shifts, input, scales);
}

// Gives the output, in the input's dtype and layout, and in training the batch's moments.
std::tuple<at::Tensor, at::Tensor> batch_norm_forward(
    const at::Tensor& input, const at::Tensor& weight, const at::Tensor& bias,
    const at::Tensor& running_mean, const at::Tensor& running_variance, bool training,
    double momentum, double epsilon) {
  const c10::Device device = input.device();
  const lazy::Multiple stored = lazy::as_multiple(as_stored(input));
  const cuda::Shape shape = rows_of(input, input.size(1));
  const at::Tensor factors = uninitialised(device, {2, shape.width}, c10::kFloat);
  const at::Tensor moments =
      training ? uninitialised(device, {2, shape.width}, c10::kFloat) : at::Tensor();
  const at::Tensor scratch = training ? column_scratch(device, shape.width) : at::Tensor();
  run_task(
      cuda::BatchNorm{shape, typed_source(stored.values), source<float>(weight),
                      source<float>(bias), target<float>(running_mean),
                      target<float>(running_variance), target<float>(moments),
                      target<float>(scratch), target<float>(factors), static_cast<float>(momentum),
                      static_cast<float>(epsilon), stored.for_kernel()},
      device);
  return {scale_channels(input, factors), moments};
}
Operator<batch_norm_forward> batch_norm_op(
    "batch_norm(Tensor input, Tensor weight, Tensor bias, Tensor(a!) running_mean, Tensor(b!) "
    "running_variance, bool training, float momentum, float epsilon) -> (Tensor, Tensor)");

// Where the input is a scaled layer's result, it and the gradient are cheaper to compute than to
// store as floats. Nothing if the window does not take it.
std::optional<ThreeTensors> gradients_in_window(const at::Tensor& gradient, const at::Tensor& input,
                                                const at::Tensor& weight, const at::Tensor& moments,
                                                double epsilon) {
  using codegen::Op;
  if (!lazy::is_worth_it(input.numel(), kSmallestFusedBatchNorm) || !lazy::may_defer(gradient) ||
      !lazy::as_multiple(input).is_scaled() || !moments.is_contiguous() ||
      (weight.defined() && !weight.is_contiguous())) {
    return std::nullopt;
  }
  lazy::Steps steps;
  if (!steps.take({input, gradient}) || !steps.take_briefly({weight, moments})) return std::nullopt;
  const auto [mean, variance] = by_channel(moments, input);
  const at::Tensor weights = weight.defined() ? reshaped(weight, mean.sizes()) : weight;
  const double share = static_cast<double>(input.size(1)) / static_cast<double>(input.numel());

  at::Tensor step = steps.formula(Op::sub, {{&input}, {&mean}, {nullptr, 1}}, input);
  step = steps.formula(Op::mul, {{&step}, {&gradient}}, input);
  Tensors sums = steps.sums({step, gradient}, ~lazy::Dims().set(1));
  at::Tensor& of_weight = sums[0];
  const at::Tensor& of_bias = sums[1];
  step = steps.formula(Op::add, {{&variance}, {nullptr, epsilon}, {nullptr, 1}}, of_bias);
  step = steps.formula(Op::rsqrt, {{&step}}, step);
  of_weight = steps.formula(Op::mul, {{&of_weight}, {&step}}, step);
  const at::Tensor scale = steps.formula(Op::mul, {{&step}, lazy::term_or(weights, 1)}, step);
  step = steps.formula(Op::mul, {{&step}, {&of_weight}}, step);
  const at::Tensor tilt = steps.formula(Op::rescale, {{&step}, {&scale}, {nullptr, -share}}, step);
  step = steps.formula(Op::rescale, {{&of_bias}, {&scale}, {nullptr, -share}}, step);
  step = steps.formula(Op::addcmul, {{&step}, {&tilt}, {&mean}, {nullptr, -1}}, step);
  steps.compute({step, tilt, scale, of_weight, of_bias});

  step = steps.formula(Op::addcmul, {{&step}, {&input}, {&tilt}, {nullptr, 1}}, input);
  step = steps.formula(Op::addcmul, {{&step}, {&gradient}, {&scale}, {nullptr, 1}}, input);
  return ThreeTensors{steps.finish(std::move(step)), reshaped(of_weight, {input.size(1)}),
                      reshaped(of_bias, {input.size(1)})};
}

ThreeTensors batch_norm_backward(const at::Tensor& given, const at::Tensor& input,
                                 const at::Tensor& weight, const at::Tensor& moments,
                                 double epsilon, bool needs_input) {
  if (auto pending = gradients_in_window(given, input, weight, moments, epsilon))
    return *std::move(pending);
  const c10::MemoryFormat format = channels_innermost(input);
  const at::Tensor gradient = for_kernel(given, format);
  const c10::Device device = input.device();
  const cuda::Shape shape = rows_of(input, input.size(1));
  const at::Tensor of_input =
      needs_input ? uninitialised(device, input.sizes(), gradient.scalar_type(), format)
                  : at::Tensor();
  const at::Tensor of_weight = uninitialised(device, {shape.width}, c10::kFloat);
  const at::Tensor of_bias = uninitialised(device, {shape.width}, c10::kFloat);
  const at::Tensor scratch = column_scratch(device, shape.width);
  run_task(cuda::BatchNormBackward{shape, typed_source(input), typed_source(gradient),
                                   source<float>(weight), source<float>(moments), target(of_input),
                                   target<float>(of_weight), target<float>(of_bias),
                                   target<float>(scratch), static_cast<float>(epsilon)},
           device);
  return {of_input, of_weight, of_bias};
}
Operator<batch_norm_backward> batch_norm_backward_op(
    "batch_norm_backward(Tensor gradient, Tensor input, Tensor weight, Tensor moments, float "
    "epsilon, bool needs_input) -> (Tensor, Tensor, Tensor)");

struct BatchNormGradients {
  double epsilon;
  Appearance appearance;

  Tensors by_aten(const Backward& backward) const {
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
    if (backward.use_aten) return by_aten(backward);
    const at::Tensor& input = backward.saved[kInput];
    Tensors results = listed(batch_norm_backward_op(
        values_of(backward.gradients[0], appearance.gradient_dtype, channels_innermost(input)),
        input, backward.saved[kWeight], backward.saved[kMoments], epsilon, backward.needs(kInput)));
    results[kInput] = appearance.given_to(results[kInput]);
    for (const LayerInput parameter : {kWeight, kBias}) {
      if (!backward.needs(parameter)) results[parameter].reset();
    }
    return results;
  }
};

// The call's arguments. All tensors but the input may be undefined.
struct BatchNorm {
  explicit BatchNorm(const Call& call)
      : input(call.input()),
        weight(call.tensor("weight")),
        bias(call.tensor("bias")),
        running_mean(call.tensor("running_mean")),
        running_variance(call.tensor("running_var")),
        training(call["training"].toBool()),
        momentum(call["momentum"].toDouble()),
        epsilon(call["eps"].toDouble()) {}

  bool suits_kernel() const;
  at::Tensor run() const;
  // With running statistics it only scales and shifts, which the window can do on a backing.
  bool is_frozen_on_backing() const;
  at::Tensor scale_and_shift() const;

  const at::Tensor& input;
  const at::Tensor& weight;
  const at::Tensor& bias;
  const at::Tensor& running_mean;
  const at::Tensor& running_variance;
  bool training;
  double momentum;
  double epsilon;
};

bool BatchNorm::suits_kernel() const {
  if (!may_use_kernels({input, weight, bias, running_mean, running_variance}) ||
      !element_of(input.scalar_type()) || !lazy::may_defer(input) ||
      (needs_history({input, weight, bias}) && !training)) {
    return false;
  }
  // The job's own floats are left to cuDNN.
  const at::Tensor stored = as_stored(input);
  const at::Tensor values = lazy::as_multiple(stored).values;
  const c10::MemoryFormat format = channels_innermost(input);
  if ((input.scalar_type() == c10::kFloat && values.is_same(input)) ||
      (format == c10::MemoryFormat::Contiguous && input.dim() != 2) ||
      !input.is_non_overlapping_and_dense() || !stored.is_contiguous(format) ||
      !is_aligned(values) || !is_kernel_width(input.size(1))) {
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
  const at::Tensor stored = as_stored(input);
  const auto [output, moments] = batch_norm_op(input, weight, bias, running_mean, running_variance,
                                               training, momentum, epsilon);
  if (const std::array inputs{input, weight, bias}; needs_history(inputs)) {
    record_backward("DropcastBatchNormBackward", inputs, output, {stored, weight, moments},
                    BatchNormGradients{epsilon, {input, stored}});
  }
  return output;
}

bool BatchNorm::is_frozen_on_backing() const {
  const auto fits = [&](const at::Tensor& each) {
    return each.defined() && each.scalar_type() == Dtype::Float &&
           each.sizes() == input.sizes().slice(1, 1);
  };
  return !training &&
         may_bypass_dispatcher({input, weight, bias, running_mean, running_variance}) &&
         input.dim() >= 2 && input.scalar_type() == Dtype::Float &&
         !as_stored(input).is_same(input) &&
         std::ranges::all_of(std::array{weight, bias, running_mean, running_variance}, fits) &&
         !needs_history({running_mean, running_variance});
}

at::Tensor BatchNorm::scale_and_shift() const {
  const at::DimVector by_channel = channel_sizes(input);
  const at::Tensor scale = weight.mul(running_variance.add(epsilon).rsqrt_()).view(by_channel);
  const at::Tensor shift =
      at::addcmul(bias.view(by_channel), running_mean.clone().view(by_channel), scale, -1);
  const lazy::OfferOwnOperators offer;
  return input.mul(scale).add(shift);
}

}  // namespace

bool run_batch_norm(Call& call) {
  const BatchNorm norm(call);
  const bool suits_kernel = norm.suits_kernel();
  if (!suits_kernel && !norm.is_frozen_on_backing()) return false;
  call.finish_with(suits_kernel ? norm.run() : norm.scale_and_shift());
  return true;
}

}  // namespace dropcast
