#include "dispatcher/layers/scaled_layer.h"

#include <c10/core/GradMode.h>

#include "dispatcher/lazy/backing.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/lost_rows.h"
#include "dispatcher/precision/scaled_node.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/weights/activation_cache.h"
#include "dispatcher/weights/weight_cache.h"
#include "policies/scaling.h"

namespace dropcast {
namespace {

// The same pass, with tensors that may be replaced.
class InnerPass final : public Backward {
 public:
  explicit InnerPass(const Backward& outer) : Backward(outer), outer_(outer) {}

  bool needs(size_t input) const override { return outer_.needs(input); }
  Dtype dtype_of(size_t input) const override { return outer_.dtype_of(input); }
  // The input's gradient has room in fp16, where it costs half as much to write and to read.
  Dtype gradient_dtype_of(size_t input) const override {
    return input == kInput && !use_aten ? Dtype::Half : Dtype::Float;
  }
  at::Tensor as_input(size_t input, const at::Tensor& data) const override {
    return outer_.as_input(input, data);
  }
  at::Tensor as_output(size_t output, const at::Tensor& data) const override {
    return outer_.as_output(output, data);
  }

 private:
  const Backward& outer_;
};

struct ScaledFormula {
  Formula of_halves;
  size_t place_of_input;
  bool is_linear;
  c10::MemoryFormat layout;
  std::array<at::Tensor, 2> inverses;  // of the input's factor and the weight's
  // Of a checked call.
  at::Tensor input_row_sizes;
  std::function<void(double)> on_lost_rows;

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) return in_fp32(backward);
    const at::Tensor& gradient = backward.gradients[0];
    const Scale scale = scale_of(gradient, backward.needs(kBias));
    if (loses_rows(gradient, scale.factor)) return in_fp32(backward);
    InnerPass pass(backward);
    pass.gradients[0] =
        scaled_half(gradient, scale, is_linear ? c10::MemoryFormat::Contiguous : layout).values;
    Tensors results = of_halves(pass);
    const std::array of_other_factor{inverses[kWeight], inverses[kInput], at::Tensor()};
    for (const LayerInput each : {kInput, kWeight, kBias}) {
      if (!results[each].defined()) continue;
      results[each] = times(results[each], scale.inverse, Dtype::Float, of_other_factor.at(each));
    }
    return results;
  }

  Scale scale_of(const at::Tensor& gradient, bool needs_bias) const {
    const ProfilerRange range("dropcast::scale_gradients");
    const int64_t channels = gradient.size(is_linear ? -1 : 1);
    const int64_t terms = needs_bias ? gradient.numel() / channels : 0;
    return scaling::scale_of_gradients(gradient, {gain_of_scaled_layer(terms), {}});
  }

  bool loses_rows(const at::Tensor& gradient, const at::Tensor& factor) const {
    if (!on_lost_rows) return false;
    const double share = scaling::share_of_lost_rows(gradient, factor, input_row_sizes);
    if (share > kLargestLostShare) on_lost_rows(share);
    return share > kLargestLostShare;
  }

  Tensors in_fp32(const Backward& backward) const {
    InnerPass pass(backward);
    pass.use_aten = true;
    for (const LayerInput each : {kInput, kWeight}) {
      at::Tensor& saved = pass.saved[each == kInput ? place_of_input : 1 - place_of_input];
      if (saved.defined()) saved = times(saved, inverses.at(each), Dtype::Float);
    }
    return of_halves(pass);
  }
};

}  // namespace

ScaledHalf scaled_data(const at::Tensor& data, const void* reader, c10::MemoryFormat layout) {
  const auto afresh = [&] { return scaled_half(data, scale_of_factor(data), layout); };
  if (reader == nullptr) return afresh();
  const auto suits = [&](const activation_cache::Scaled& held) {
    const auto* const half = std::get_if<ScaledHalf>(&held);
    return half != nullptr && half->values.sizes() == data.sizes();
  };
  ScaledHalf shared = std::get<ScaledHalf>(activation_cache::fetch_scaled(
      data, reader, suits, [&] { return activation_cache::Scaled(afresh()); }));
  shared.values = shared.values.tensor_data();  // each layer gives it a history of its own
  return shared;
}

ScaledHalf scaled_weight(const at::Tensor& weight, sharded_weights::Copies& uncached) {
  if (const c10::Storage cached = weight_cache::fetch_scaled(weight))
    return scaled_half_in(cached, weight);
  ScaledHalf made = scaled_data(weight, nullptr, c10::MemoryFormat::Preserve);
  uncached.add(weight, made.values, made.scale.factor);
  return made;
}

ScaledLayer::ScaledLayer(const Call& call, const Lowering& lowering, at::TensorList inputs,
                         sharded_weights::Copies& uncached)
    : lowering_(lowering),
      is_linear_(call.plan().policy.form != Form::convolution),
      layout_(lowering.layout_of_input(inputs[kInput])) {
  const ProfilerRange range("dropcast::scale_operands");
  input_ = scaled_data(inputs[kInput], reader_of(call), layout_);
  weight_ = scaled_weight(inputs[kWeight], uncached);
  // Pending results rest on it, and must not hold the weight's copy that it lies in.
  weight_.scale.inverse = weight_.scale.inverse.clone();
  note_copy_of_operand(inputs[kInput], input_.values, input_.scale.factor);
  note_copy_of_operand(inputs[kWeight], weight_.values, weight_.scale.factor);
}

at::Tensor ScaledLayer::result_of(const at::Tensor& product, const at::Tensor& bias) const {
  const c10::NoGradGuard no_history;
  at::Tensor floats = times(product, input_.scale.inverse, Dtype::Float, weight_.scale.inverse);
  if (bias.defined()) {
    const lazy::OfferOwnOperators offer;
    floats = floats.add(bias);
  }
  if (lowering_.is_channels_last())
    floats = handed_over(floats, Dtype::Float, c10::MemoryFormat::Contiguous);
  lazy::note_stored_in_fp16(floats);
  return floats;
}

void ScaledLayer::mark_node_of(const at::Tensor& result) const {
  scaling::note_fp16_layer(result, first_node_, {.norm = {}, .inverse = input_.scale.inverse});
}

Formula ScaledLayer::around(Formula of_halves, size_t place_of_input) const {
  const bool checks_rows = is_linear_ && lowering_.on_lost_rows;
  return ScaledFormula{std::move(of_halves),
                       place_of_input,
                       is_linear_,
                       layout_,
                       {input_.scale.inverse, weight_.scale.inverse},
                       checks_rows ? scaling::row_sizes(input()) : at::Tensor(),
                       checks_rows ? lowering_.on_lost_rows : nullptr};
}

}  // namespace dropcast
