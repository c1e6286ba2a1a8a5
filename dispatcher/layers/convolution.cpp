// A convolution as one autograd node, where ATen's and the casts around it would be three. ATen
// still picks the kernel. It runs all of it where the job has fp16 tensors.
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/convolution_choices.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/layers/scaled_layer.h"
#include "dispatcher/lazy/ops/bias_gradient.h"
#include "dispatcher/lazy/ops/scaling.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast {
namespace {

using c10::MemoryFormat;

// With `adds_later`, the bias is added in the window, where that joins the work that follows.
at::Tensor convolution_forward(const at::Tensor& input, const at::Tensor& weight,
                               const at::Tensor& bias, at::IntArrayRef stride,
                               at::IntArrayRef padding, at::IntArrayRef dilation, bool transposed,
                               at::IntArrayRef output_padding, int64_t groups, bool adds_later) {
  materialize(input);
  at::Tensor result =
      at::convolution(input, weight, adds_later ? std::nullopt : if_defined(bias), stride, padding,
                      dilation, transposed, output_padding, groups);
  if (!adds_later) return result;
  const at::Tensor shifts = reshaped(for_kernel(bias), channel_sizes(result));
  const at::Tensor sum = lazy::record_shift(result, shifts);
  return sum.defined() ? sum : result.add_(shifts);
}
Operator<convolution_forward> convolution_op(
    "convolution(Tensor input, Tensor weight, Tensor bias, int[] stride, int[] padding, int[] "
    "dilation, bool transposed, int[] output_padding, int groups, bool adds_later) -> Tensor");

// A row for each pixel of channels-last images.
at::Tensor pixels_of(const at::Tensor& images) {
  const int64_t channels = images.size(1);
  return strided(images, {images.numel() / channels, channels}, {channels, 1});
}

ThreeTensors convolution_backward(const at::Tensor& gradient, const at::Tensor& input,
                                  const at::Tensor& weight, at::IntArrayRef stride,
                                  at::IntArrayRef padding, at::IntArrayRef dilation,
                                  bool transposed, at::IntArrayRef output_padding, int64_t groups,
                                  std::array<bool, 3> needs) {
  at::Tensor column_sums;
  if (needs[kBias] && is_channels_last(gradient)) {
    column_sums = lazy::gradient_matrix(pixels_of(gradient), /*sums_columns=*/true).column_sums;
    needs[kBias] = false;
  }
  materialize(gradient);
  auto [of_input, of_weight, of_bias] =
      at::convolution_backward(gradient, input, weight, gradient.sizes().slice(1, 1), stride,
                               padding, dilation, transposed, output_padding, groups, needs);
  return {std::move(of_input), std::move(of_weight), needs[kBias] ? of_bias : column_sums};
}
Operator<convolution_backward> convolution_backward_op(
    "convolution_backward(Tensor gradient, Tensor input, Tensor weight, int[] stride, int[] "
    "padding, int[] dilation, bool transposed, int[] output_padding, int groups, bool[3] needs) -> "
    "(Tensor, Tensor, Tensor)");

struct Geometry {
  explicit Geometry(const Call& call)
      : stride(call["stride"].toDimVector()),
        padding(call["padding"].toDimVector()),
        dilation(call["dilation"].toDimVector()),
        transposed(is_transposed_convolution(call)),
        output_padding(transposed ? call["output_padding"].toDimVector() : at::DimVector{0}),
        groups(call["groups"].toInt()) {}

  at::DimVector stride;
  at::DimVector padding;
  at::DimVector dilation;
  bool transposed;
  at::DimVector output_padding;
  int64_t groups;
};

struct ConvolutionGradients {
  Geometry geometry;
  bool is_relaid;  // it ran channels-last, and the job's tensors are contiguous

  Tensors by_aten(const Backward& backward, std::array<bool, 3> needs) const {
    const auto& [stride, padding, dilation, transposed, output_padding, groups] = geometry;
    const auto as_job_has_it = [&](const at::Tensor& each) {
      return is_relaid ? each.clone(MemoryFormat::Contiguous) : each;
    };
    const at::Tensor input = backward.as_input(kInput, as_job_has_it(backward.saved[kInput]));
    const at::Tensor weight = backward.as_input(kWeight, as_job_has_it(backward.saved[kWeight]));
    const at::Tensor& gradient = backward.gradients[0];
    return listed(at::convolution_backward(gradient, input, weight, gradient.sizes().slice(1, 1),
                                           stride, padding, dilation, transposed, output_padding,
                                           groups, needs));
  }

  Tensors operator()(const Backward& backward) const {
    const std::array needs{backward.needs(kInput), backward.needs(kWeight), backward.needs(kBias)};
    if (backward.use_aten) return by_aten(backward, needs);
    const auto& [stride, padding, dilation, transposed, output_padding, groups] = geometry;
    Tensors results = listed(convolution_backward_op(
        backward.gradients[0], backward.saved[kInput], backward.saved[kWeight], stride, padding,
        dilation, transposed, output_padding, groups, needs));
    const MemoryFormat layout = is_relaid ? MemoryFormat::Contiguous : MemoryFormat::Preserve;
    for (const LayerInput each : {kInput, kWeight, kBias}) {
      const CastBack way{each == kInput ? CastBack::Way::hand_over : CastBack::Way::read, layout};
      results[each] = needs.at(each)
                          ? cast_back(results[each], backward.gradient_dtype_of(each), way)
                          : at::Tensor();
    }
    return results;
  }
};

bool suits_convolution(const Call& call, const Lowering& lowering) {
  const std::array tensors{call.input(), call.tensor("weight"), call.tensor("bias")};
  // An input with no batch, or a wrong one, is left to ATen.
  const int64_t rank = 2 + call.op().schema().arguments()[call.index_of("stride")].N().value_or(0);
  return (lowering.dtype() == Dtype::BFloat16 || lowering.scales()) &&
         !is_unsafe_in_16_bits(call) && may_bypass_dispatcher(tensors) && are_castable(tensors) &&
         tensors[kInput].dim() == rank && tensors[kWeight].dim() == rank;
}

// cuDNN would otherwise transpose the weight at each use, forward and backward.
at::Tensor filters_for(const Lowering& lowering, const at::Tensor& weight,
                       sharded_weights::Copies& uncached) {
  if (lowering.is_channels_last()) {
    at::Tensor cached = weight_cache::fetch_channels_last(weight, lowering.dtype());
    if (cached.defined()) return cached;
  }
  return short_weight(weight, lowering.dtype(), uncached).values;
}

}  // namespace

bool run_convolution(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached) {
  if (!suits_convolution(call, lowering)) return false;
  const std::array inputs{call.input(), call.tensor("weight"), call.tensor("bias")};
  const at::Tensor& bias = inputs[kBias];
  std::optional<ScaledLayer> scaled;
  if (lowering.scales()) scaled.emplace(call, lowering, inputs, uncached);
  const at::Tensor images = scaled ? scaled->input() : lowering.short_input(inputs[kInput]);
  const at::Tensor filters =
      scaled ? scaled->weight() : filters_for(lowering, inputs[kWeight], uncached);
  const ConvolutionGradients formula{Geometry(call), lowering.is_channels_last()};
  const auto& [stride, padding, dilation, transposed, output_padding, groups] = formula.geometry;
  at::Tensor output =
      convolution_op(images, filters,
                     scaled ? at::Tensor() : short_weight(bias, lowering.dtype(), uncached).values,
                     stride, padding, dilation, transposed, output_padding, groups,
                     !scaled && may_add_bias_later(call, images));
  if (scaled) {
    output = scaled->result_of(
        output, bias.defined() ? reshaped(for_kernel(bias), channel_sizes(output)) : bias);
  }
  if (needs_history(inputs)) {
    record_backward(scaled ? kScaledNode : "DropcastConvolutionBackward", inputs, output,
                    {images, filters}, scaled ? scaled->around(formula) : formula);
    if (scaled) scaled->mark_node_of(output);
  }
  call.finish_with(output);
  return true;
}

}  // namespace dropcast
