#include "dispatcher/layers/group_norm.h"

#include <ATen/ops/group_norm.h>
#include <ATen/ops/native_group_norm_backward.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

using c10::MemoryFormat;
using codegen::Op;

enum SavedStatistic : uint8_t { kMean = kMoments, kInverseDeviation };

// Each tensor is seen as images, groups, a group's channels, and pixels.
constexpr Dims kImages = 0b0001;
constexpr Dims kChannels = 0b0100;
constexpr Dims kPixels = 0b1000;

bool is_dense(const at::Tensor& images) {
  return images.is_contiguous() || is_channels_last(images);
}

at::Tensor grouped(const at::Tensor& images, int64_t groups) {
  const int64_t channels = images.size(1);
  const int64_t pixels = images.numel() / images.size(0) / channels;
  const int64_t step = images.is_contiguous() ? pixels : 1;
  return strided(
      images, {images.size(0), groups, channels / groups, pixels},
      {channels * pixels, channels / groups * step, step, images.is_contiguous() ? 1 : channels});
}

at::Tensor grouped_parameter(const at::Tensor& vector, int64_t groups) {
  if (!vector.defined()) return vector;
  return reshaped(vector, {1, groups, vector.numel() / groups, 1});
}

// Factors are stored for each channel, or a thread's lanes would have to stay within a group.
Layout by_channel(const at::Tensor& x) {
  return layout_in(MemoryFormat::Contiguous, {x.size(0), x.size(1), x.size(2), 1});
}

double share_of_element(const at::Tensor& x) {
  return 1 / static_cast<double>(x.size(2) * x.size(3));
}

at::Tensor laid_out(at::Tensor result, const Layout& layout) {
  result.unsafeGetTensorImpl()->set_sizes_and_strides(at::IntArrayRef(layout.sizes),
                                                      at::IntArrayRef(layout.strides));
  return result;
}

at::Tensor scale_of(Steps& steps, const at::Tensor& x, const at::Tensor& inverse_deviation,
                    const at::Tensor& weight) {
  return steps.formula(Op::mul, {{&inverse_deviation}, term_or(weight, 1)}, by_channel(x),
                       c10::kFloat);
}

// The mean, and the inverse of the standard deviation.
Tensors moments_of(Steps& steps, const at::Tensor& x, double epsilon) {
  // Sums of squares cancel where the mean is far from zero. 16-bit input has no digits left there.
  at::Tensor pivot;
  at::Tensor near_zero = x;
  if (x.scalar_type() == c10::kFloat) {
    const at::Tensor first = strided(x, {x.size(0), x.size(1), 1, 1}, x.strides());
    pivot = steps.formula(Op::copy, {{&first}}, first);
    steps.compute(pivot);
    near_zero = steps.formula(Op::sub, {{&x}, {&pivot}, {nullptr, 1}}, x);
  }
  Tensors means = steps.sums({near_zero, steps.formula(Op::square, {{&near_zero}}, x)},
                             kChannels | kPixels, share_of_element(x));
  at::Tensor& mean = means[0];
  at::Tensor& step = means[1];
  step = steps.formula(Op::addcmul, {{&step}, {&mean}, {&mean}, {nullptr, -1}}, step);
  step = steps.formula(Op::relu, {{&step}}, step);
  step = steps.formula(Op::add, {{&step}, {nullptr, epsilon}, {nullptr, 1}}, step);
  step = steps.formula(Op::rsqrt, {{&step}}, step);
  steps.compute(step);
  if (pivot.defined()) mean = steps.formula(Op::add, {{&mean}, {&pivot}, {nullptr, 1}}, mean);
  return means;
}

at::Tensor in_jobs_layout(const at::Tensor& images) {
  return handed_over(images, images.scalar_type(), MemoryFormat::Contiguous);
}

struct GroupNormGradients {
  int64_t groups;
  double epsilon;

  Tensors differentiate(const Backward& backward) const {
    const at::Tensor input = backward.saved[kInput].contiguous();
    // No gradient depends on the bias's values.
    const at::Tensor bias = backward.needs(kBias)
                                ? at::zeros({input.size(1)}, input.options().dtype(c10::kFloat))
                                : at::Tensor();
    return backward.differentiate({input, backward.saved[kWeight], bias}, [&](const Tensors& in) {
      return Tensors{at::group_norm(in[kInput], groups, in[kWeight], in[kBias], epsilon)};
    });
  }

  Tensors outside_window(const Backward& backward) const {
    const auto wide = [](const at::Tensor& each) { return each.to(c10::kFloat).contiguous(); };
    const at::Tensor input = wide(backward.saved[kInput]);
    const at::Tensor& weight = backward.saved[kWeight];
    const int64_t images = input.size(0);
    const int64_t channels = input.size(1);
    const auto [of_input, of_weight, of_bias] = at::native_group_norm_backward(
        wide(backward.gradients[0]), input, wide(backward.saved[kMean]).view({images, groups}),
        wide(backward.saved[kInverseDeviation]).view({images, groups}),
        weight.defined() ? wide(weight) : at::ones({channels}, input.options()), images, channels,
        input.numel() / images / channels, groups,
        {backward.needs(kInput), backward.needs(kWeight), backward.needs(kBias)});
    return {of_input, of_weight, of_bias};
  }

  // Empty if the window does not take it.
  Tensors in_window(const Backward& backward) const {
    const at::Tensor& input = backward.saved[kInput];
    const at::Tensor& given = backward.gradients[0];
    const at::Tensor& mean = backward.saved[kMean];
    const at::Tensor& inverse = backward.saved[kInverseDeviation];
    const at::Tensor& vector = backward.saved[kWeight];
    if (!is_open_for_tensor(given) || !is_dense(input) ||
        (vector.defined() && !vector.is_contiguous())) {
      return {};
    }
    Steps steps;
    if (!steps.take({input, given}) || !steps.take_briefly({vector, mean, inverse})) return {};
    const at::Tensor weight = grouped_parameter(vector, groups);
    const at::Tensor x = grouped(input, groups);
    const at::Tensor gradient =
        grouped(steps.formula(Op::copy, {{&given}}, input, given.scalar_type()), groups);

    // For each image and channel: the gradients of the weight and the bias.
    Tensors slopes =
        steps.sums({steps.formula(Op::mul, {{&gradient}, {&x}}, x), gradient}, kPixels);
    at::Tensor& of_weight = slopes[0];
    const at::Tensor& of_bias = slopes[1];
    of_weight =
        steps.formula(Op::addcmul, {{&of_weight}, {&mean}, {&of_bias}, {nullptr, -1}}, of_bias);
    of_weight = steps.formula(Op::mul, {{&of_weight}, {&inverse}}, of_bias);
    steps.compute(slopes);

    Tensors results(3);
    if (backward.needs(kInput)) {
      results[kInput] = laid_out(input_gradient(steps, {x, gradient, weight, mean, inverse, slopes},
                                                backward.gradient_dtype_of(kInput)),
                                 layout_like(input));
    }
    if (backward.needs(kWeight) || backward.needs(kBias)) {
      const Tensors totals = steps.sums(slopes, kImages);
      for (const LayerInput parameter : {kWeight, kBias}) {
        if (!backward.needs(parameter)) continue;
        results[parameter] = laid_out(totals[parameter - kWeight], {{input.size(1)}, {1}});
      }
    }
    steps.finish(results[kInput]);
    return results;
  }

  struct Grouped {
    const at::Tensor& x;
    const at::Tensor& gradient;
    const at::Tensor& weight;
    const at::Tensor& mean;
    const at::Tensor& inverse_deviation;
    const Tensors& slopes;
  };

  // scale * gradient + tilt * x + shift
  static at::Tensor input_gradient(Steps& steps, const Grouped& grouped, c10::ScalarType dtype) {
    const auto& [x, gradient, weight, mean, inverse, slopes] = grouped;
    const at::Tensor scale = scale_of(steps, x, inverse, weight);
    const auto group_mean = [&, &x = x](const at::Tensor& slope) {
      return steps.sums(steps.formula(Op::mul, {{&slope}, {&scale}}, scale), kChannels,
                        -share_of_element(x))[0];
    };
    at::Tensor tilt = group_mean(slopes[0]);
    tilt = steps.formula(Op::mul, {{&tilt}, {&inverse}}, scale);
    at::Tensor shift = group_mean(slopes[1]);
    shift = steps.formula(Op::addcmul, {{&shift}, {&tilt}, {&mean}, {nullptr, -1}}, scale);
    steps.compute({shift, tilt, scale});
    const at::Tensor rest = steps.formula(Op::addcmul, {{&shift}, {&x}, {&tilt}, {nullptr, 1}}, x);
    return steps.formula(Op::addcmul, {{&rest}, {&gradient}, {&scale}, {nullptr, 1}}, x, dtype);
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return differentiate(backward);
    Tensors results = in_window(backward);
    if (results.empty()) return outside_window(backward);
    if (results[kInput].defined()) results[kInput] = in_jobs_layout(results[kInput]);
    return results;
  }
};

bool suits_window(const GroupNorm& norm) {
  const at::Tensor& input = norm.input;
  // ATen's result for a job's own channels-last input has another layout on each device.
  if (!may_bypass_dispatcher({input, norm.weight, norm.bias}) || !is_open_for_tensor(input) ||
      !is_worth_it(input.numel(), kSmallestBandedSum) || !input.is_floating_point() ||
      input.dim() < 3 || input.dim() >= codegen::kMaxDims || !input.is_contiguous() ||
      input.suggest_memory_format() != MemoryFormat::Contiguous) {
    return false;
  }
  const auto fits = [&](const at::Tensor& parameter) {
    return !parameter.defined() ||
           (parameter.scalar_type() == c10::kFloat &&
            parameter.sizes() == input.sizes().slice(1, 1) && parameter.is_contiguous());
  };
  return norm.groups > 0 && input.size(1) % norm.groups == 0 && fits(norm.weight) &&
         fits(norm.bias) && input.numel() > input.size(0) * input.size(1);
}

// The output, and then the statistics. Empty if the window does not take it.
Tensors normalise(const GroupNorm& norm, c10::ScalarType dtype) {
  Steps steps;
  if (!steps.take(norm.input) || !steps.take_briefly({norm.weight, norm.bias})) return {};
  const at::Tensor x = grouped(norm.input, norm.groups);
  const Tensors moments = moments_of(steps, x, norm.epsilon);
  const at::Tensor& mean = moments[0];
  const at::Tensor bias = grouped_parameter(norm.bias, norm.groups);
  const at::Tensor scale =
      scale_of(steps, x, moments[1], grouped_parameter(norm.weight, norm.groups));
  const at::Tensor shift =
      steps.formula(Op::addcmul, {term_or(bias, 0), {&mean}, {&scale}, {nullptr, -1}}, scale);
  steps.compute({shift, scale, mean});

  const at::Tensor output =
      steps.formula(Op::addcmul, {{&shift}, {&x}, {&scale}, {nullptr, 1}}, x, dtype);
  return {laid_out(steps.finish(output), layout_like(norm.input)), mean, moments[1]};
}

}  // namespace

at::Tensor GroupNorm::run(c10::ScalarType dtype) const {
  if (!suits_window(*this)) return {};
  GroupNorm of_stored = *this;
  if (at::Tensor stored = as_stored(input); is_dense(stored)) of_stored.input = std::move(stored);
  const Tensors results = normalise(of_stored, dtype);
  if (results.empty()) return {};
  at::Tensor output = in_jobs_layout(results[0]);
  if (const std::array inputs{input, weight, bias}; needs_history(inputs)) {
    record_backward("DropcastGroupNormBackward", inputs, output,
                    {of_stored.input, weight, results[1], results[2]},
                    GroupNormGradients{groups, epsilon});
  }
  return output;
}

}  // namespace dropcast::lazy
