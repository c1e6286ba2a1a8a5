// Group norm and instance norm as steps in the window, in the layout that the input is stored in.
//
// One pass finds the statistics, and one the sums of the backward pass. The output and the input's
// gradient stay pending, so activations, casts and changes of layout join them.
#include <ATen/ops/group_norm.h>
#include <ATen/ops/native_group_norm_backward.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/zeros.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

using c10::MemoryFormat;
using codegen::Op;
using lazy::Dims;
using lazy::Layout;
using lazy::Steps;
using lazy::term_or;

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
  return lazy::layout_in(MemoryFormat::Contiguous, {x.size(0), x.size(1), x.size(2), 1});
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

// Gives the output, the means and the inverse deviations. They are undefined if the window does not
// take it.
ThreeTensors group_norm_forward(const at::Tensor& input, const at::Tensor& weight,
                                const at::Tensor& given_bias, int64_t groups, double epsilon,
                                c10::ScalarType dtype) {
  Steps steps;
  if (!steps.take(input) || !steps.take_briefly({weight, given_bias})) return {};
  const at::Tensor x = grouped(input, groups);
  const Tensors moments = moments_of(steps, x, epsilon);
  const at::Tensor& mean = moments[0];
  const at::Tensor bias = grouped_parameter(given_bias, groups);
  const at::Tensor scale = scale_of(steps, x, moments[1], grouped_parameter(weight, groups));
  const at::Tensor shift =
      steps.formula(Op::addcmul, {term_or(bias, 0), {&mean}, {&scale}, {nullptr, -1}}, scale);
  steps.compute({shift, scale, mean});

  const at::Tensor output =
      steps.formula(Op::addcmul, {{&shift}, {&x}, {&scale}, {nullptr, 1}}, x, dtype);
  return {laid_out(steps.finish(output), lazy::layout_like(input)), mean, moments[1]};
}
Operator<group_norm_forward> group_norm_op(
    "group_norm(Tensor input, Tensor weight, Tensor bias, int groups, float epsilon, ScalarType "
    "dtype) -> (Tensor, Tensor, Tensor)");

struct Grouped {
  const at::Tensor& x;
  const at::Tensor& gradient;
  const at::Tensor& weight;
  const at::Tensor& mean;
  const at::Tensor& inverse_deviation;
  const Tensors& slopes;
};

// scale * gradient + tilt * x + shift
at::Tensor group_input_gradient(Steps& steps, const Grouped& grouped, c10::ScalarType dtype) {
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

struct GroupNormBackward {
  const at::Tensor& given;
  const at::Tensor& input;
  const at::Tensor& vector;  // the weight
  const at::Tensor& mean;
  const at::Tensor& inverse;
  int64_t groups;
  GradientDtype input_dtype;
  std::array<bool, 3> needs;

  ThreeTensors outside_window() const {
    const auto wide = [](const at::Tensor& each) { return each.to(c10::kFloat).contiguous(); };
    const at::Tensor floats = wide(input);
    const int64_t images = input.size(0);
    const int64_t channels = input.size(1);
    return at::native_group_norm_backward(
        wide(given), floats, wide(mean).view({images, groups}),
        wide(inverse).view({images, groups}),
        vector.defined() ? wide(vector) : at::ones({channels}, floats.options()), images, channels,
        input.numel() / images / channels, groups, needs);
  }

  // Empty if the window does not take it.
  Tensors in_window() const {
    if (!lazy::is_open_for_tensor(given) || !is_dense(input) ||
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
    if (input_dtype) {
      results[kInput] = laid_out(
          group_input_gradient(steps, {x, gradient, weight, mean, inverse, slopes}, *input_dtype),
          lazy::layout_like(input));
    }
    if (needs[kWeight] || needs[kBias]) {
      const Tensors totals = steps.sums(slopes, kImages);
      for (const LayerInput parameter : {kWeight, kBias}) {
        if (!needs.at(parameter)) continue;
        results[parameter] = laid_out(totals[parameter - kWeight], {{input.size(1)}, {1}});
      }
    }
    steps.finish(results[kInput]);
    return results;
  }
};

ThreeTensors group_norm_backward(const at::Tensor& gradient, const at::Tensor& input,
                                 const at::Tensor& weight, const at::Tensor& means,
                                 const at::Tensor& inverse_deviations, int64_t groups,
                                 GradientDtype input_dtype, bool needs_weight, bool needs_bias) {
  const GroupNormBackward pass{
      gradient,           input,  weight,      means,
      inverse_deviations, groups, input_dtype, {input_dtype.has_value(), needs_weight, needs_bias}};
  const Tensors results = pass.in_window();
  return results.empty() ? pass.outside_window()
                         : ThreeTensors(results[kInput], results[kWeight], results[kBias]);
}
Operator<group_norm_backward> group_norm_backward_op(
    "group_norm_backward(Tensor gradient, Tensor input, Tensor weight, Tensor means, Tensor "
    "inverse_deviations, int groups, ScalarType? input_dtype, bool needs_weight, bool needs_bias) "
    "-> (Tensor, Tensor, Tensor)");

struct GroupNormGradients {
  enum Saved : uint8_t { kMeans = kMoments, kInverseDeviations };

  int64_t groups;
  double epsilon;

  Tensors by_aten(const Backward& backward) const {
    const at::Tensor input = backward.saved[kInput].contiguous();
    // No gradient depends on the bias's values.
    const at::Tensor bias = backward.needs(kBias)
                                ? at::zeros({input.size(1)}, input.options().dtype(c10::kFloat))
                                : at::Tensor();
    return backward.differentiate({input, backward.saved[kWeight], bias}, [&](const Tensors& in) {
      return Tensors{at::group_norm(in[kInput], groups, in[kWeight], in[kBias], epsilon)};
    });
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return by_aten(backward);
    const Tensors& saved = backward.saved;
    Tensors results = listed(
        group_norm_backward_op(backward.gradients[0], saved[kInput], saved[kWeight], saved[kMeans],
                               saved[kInverseDeviations], groups, backward.wanted(kInput),
                               backward.needs(kWeight), backward.needs(kBias)));
    if (results[kInput].defined()) results[kInput] = in_jobs_layout(results[kInput]);
    return results;
  }
};

// The weight and the bias may be undefined.
struct GroupNorm {
  const at::Tensor& input;
  const at::Tensor& weight;
  const at::Tensor& bias;
  int64_t groups;
  double epsilon;
};

bool suits_window(const GroupNorm& norm) {
  const at::Tensor& input = norm.input;
  // ATen's result for a job's own channels-last input has another layout on each device.
  if (!may_bypass_dispatcher({input, norm.weight, norm.bias}) || !lazy::is_open_for_tensor(input) ||
      !lazy::is_worth_it(input.numel(), kSmallestBandedSum) || !input.is_floating_point() ||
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

bool run_in_groups(Call& call, int64_t groups, c10::ScalarType dtype) {
  const GroupNorm norm{call.input(), call.tensor("weight"), call.tensor("bias"), groups,
                       call["eps"].toDouble()};
  if (!suits_window(norm)) return false;
  at::Tensor stored = as_stored(norm.input);
  if (!is_dense(stored)) stored = norm.input;
  const auto [result, means, inverse_deviations] =
      group_norm_op(stored, norm.weight, norm.bias, groups, norm.epsilon, dtype);
  if (!result.defined()) return false;
  const at::Tensor output = in_jobs_layout(result);
  if (const std::array inputs{norm.input, norm.weight, norm.bias}; needs_history(inputs)) {
    record_backward("DropcastGroupNormBackward", inputs, output,
                    {stored, norm.weight, means, inverse_deviations},
                    GroupNormGradients{groups, norm.epsilon});
  }
  call.finish_with(output);
  return true;
}

}  // namespace

bool run_group_norm(Call& call) {
  const at::Tensor& input = call.input();
  const bool is_in_model = is_16bit(input.scalar_type()) || call.tensor("weight").defined() ||
                           is_activation(internals::lineage_of(input));
  return is_in_model &&
         run_in_groups(call, call["num_groups"].toSymInt().maybe_as_int().value_or(0),
                       Dtype::Float);
}

bool run_instance_norm(Call& call) {
  const at::Tensor& input = call.input();
  const bool tracks = call.tensor("running_mean").defined() || call.tensor("running_var").defined();
  return is_activation(internals::lineage_of(input)) && is_plain(input) && input.dim() >= 2 &&
         !tracks && call["use_input_stats"].toBool() &&
         run_in_groups(call, input.size(1), input.scalar_type());
}

}  // namespace dropcast
