#include "dispatcher/layers/own_layers.h"

#include <ATen/ops/addcmul.h>
#include <c10/core/GradMode.h>

#include <limits>

#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/batch_norm.h"
#include "dispatcher/layers/cross_entropy.h"
#include "dispatcher/layers/fused_row_norm.h"
#include "dispatcher/layers/group_norm.h"
#include "dispatcher/layers/linear.h"
#include "dispatcher/layers/lowering.h"
#include "dispatcher/layers/max_pool.h"
#include "dispatcher/layers/row_norm.h"
#include "dispatcher/layers/softmax.h"
#include "dispatcher/lazy/ops/softmax.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/tracing.h"
#include "dispatcher/weights/activation_cache.h"
#include "dispatcher/weights/weight_cache.h"
#include "rnn/lstm.h"

namespace dropcast {
namespace {

LoweredArgument short_weight(const at::Tensor& weight, Dtype dtype,
                             sharded_weights::Copies& copies) {
  if (!weight.defined() || weight.scalar_type() == dtype) return {weight, weight};
  c10::Storage cached = weight_cache::fetch(weight, dtype);
  if (cached) return {weight, tensor_on(std::move(cached), 0, dtype, weight)};
  LoweredArgument uncached = cast_afresh(weight, dtype);
  copies.add(weight, uncached.values);
  return uncached;
}

bool run_linear(Call& call, const at::Tensor& input, const at::Tensor& weight,
                const at::Tensor& bias, WeightOrder order, Dtype dtype,
                sharded_weights::Copies& copies) {
  const auto floats = [](const at::Tensor& each) { return is_castable(each.scalar_type()); };
  if (!floats(input) || !floats(weight) || (bias.defined() && !floats(bias)) ||
      (operators_are_observed() && !internals::runs_on_real_tensors()) ||
      !suits_linear(input, weight, bias, order)) {
    return false;
  }
  // Without grad, addmm's addend looks like any activation.
  const bool caches_bias = order == WeightOrder::out_in || !bias.defined() || bias.requires_grad();
  const LoweredArgument rows = short_rows(input, dtype, weight.const_data_ptr());
  const LoweredArgument matrix = short_weight(weight, dtype, copies);
  note_copy_of_operand(input, rows.values);
  note_copy_of_operand(weight, matrix.values);
  call.finish_with(
      linear(rows, matrix,
             caches_bias ? short_weight(bias, dtype, copies) : cast_afresh(bias, dtype), order));
  return true;
}

bool run_lstm(Call& call, Dtype dtype, sharded_weights::Copies& copies) {
  const rnn::Lstm lstm{call.tensor(0),
                       call.argument(1).toTensorVector(),
                       call.argument(2).toTensorVector(),
                       call.argument(3).toBool(),
                       call.argument(4).toInt(),
                       call.argument(5).toDouble(),
                       call.argument(6).toBool(),
                       call.argument(7).toBool(),
                       call.argument(8).toBool()};
  if (!lstm.suits_kernel(dtype)) return false;
  const auto result =
      lstm.run([&](const at::Tensor& data) { return short_rows(data, dtype, nullptr); },
               [&](const at::Tensor& weight) { return short_weight(weight, dtype, copies); });
  call.finish_with({result.output, result.hidden, result.cell});
  return true;
}

bool finish_with_any(Call& call, const at::Tensor& result) {
  if (result.defined()) call.finish_with(result);
  return result.defined();
}

bool run_row_norm(Call& call, bool centered) {
  const at::Tensor input = call.tensor(0);
  const at::Tensor weight = call.tensor(2);
  // With neither a weight nor a layer before it, it may be no part of a model.
  if (!is_plain(input) || (!weight.defined() && !is_activation(internals::lineage_of(input)) &&
                           !is_16bit(input.scalar_type())))
    return false;
  const c10::IValue& epsilon = call.argument(centered ? 4 : 3);
  const RowNorm norm{input,
                     call.argument(1).toDimVector(),
                     weight,
                     centered ? call.tensor(3) : at::Tensor(),
                     epsilon.isNone() ? std::numeric_limits<float>::epsilon() : epsilon.toDouble(),
                     centered};
  if (!norm.suits_kernel()) return false;

  if (finish_with_any(call, lazy::record_row_norm(norm))) return true;
  // A layer usually reads the result next, and then finds it cast already.
  const Dtype target = call.context().target;
  const Dtype of_rows = norm.rows().scalar_type();
  const bool makes_copy =
      (of_rows == Dtype::Float || of_rows == target) && activation_cache::is_on(input.device());
  const auto [output, copy] = norm.run(makes_copy ? std::optional(target) : std::nullopt);
  if (makes_copy) activation_cache::offer(output, copy);
  call.finish_with(output);
  return true;
}

// With running statistics it only scales and shifts, which the window can do on a backing.
bool run_frozen_norm(Call& call, const BatchNorm& norm) {
  const auto& [input, weight, bias, mean, variance, training, momentum, epsilon] = norm;
  const auto fits = [&, &input = input](const at::Tensor& each) {
    return each.defined() && each.scalar_type() == Dtype::Float &&
           each.sizes() == input.sizes().slice(1, 1);
  };
  if (training || !may_bypass_dispatcher({input, weight, bias, mean, variance}) ||
      input.dim() < 2 || input.scalar_type() != Dtype::Float || as_stored(input).is_same(input) ||
      !std::ranges::all_of(std::array{weight, bias, mean, variance}, fits) ||
      needs_history({mean, variance})) {
    return false;
  }
  at::DimVector by_channel(input.dim() - 1, 1);
  by_channel[0] = input.size(1);
  const at::Tensor scale = weight.mul(variance.add(epsilon).rsqrt_()).view(by_channel);
  const at::Tensor shift =
      at::addcmul(bias.view(by_channel), mean.clone().view(by_channel), scale, -1);
  const lazy::OfferOwnOperators offer;
  call.finish_with(input.mul(scale).add(shift));
  return true;
}

bool run_batch_norm(Call& call) {
  const BatchNorm norm{call.tensor(0),
                       call.tensor(1),
                       call.tensor(2),
                       call.tensor(3),
                       call.tensor(4),
                       call.argument(5).toBool(),
                       call.argument(6).toDouble(),
                       call.argument(7).toDouble()};
  if (!norm.suits_kernel()) return run_frozen_norm(call, norm);
  call.finish_with(norm.run());
  return true;
}

bool run_group_norm(Call& call) {
  const lazy::GroupNorm norm{call.tensor(0), call.tensor(2), call.tensor(3),
                             call.argument(1).toSymInt().maybe_as_int().value_or(0),
                             call.argument(4).toDouble()};
  const bool is_in_model = is_16bit(norm.input.scalar_type()) || norm.weight.defined() ||
                           is_activation(internals::lineage_of(norm.input));
  return is_in_model && finish_with_any(call, norm.run(Dtype::Float));
}

bool run_instance_norm(Call& call) {
  const at::Tensor input = call.tensor(0);
  const bool tracks = call.tensor(3).defined() || call.tensor(4).defined();
  if (!is_activation(internals::lineage_of(input)) || !is_plain(input) || input.dim() < 2 ||
      tracks || !call.argument(5).toBool()) {
    return false;
  }
  const lazy::GroupNorm norm{input, call.tensor(1), call.tensor(2), input.size(1),
                             call.argument(7).toDouble()};
  return finish_with_any(call, norm.run(input.scalar_type()));
}

bool run_max_pool(Call& call) {
  const auto list = [&](size_t index) { return call.argument(index).toDimVector(); };
  const MaxPool pool{call.tensor(0), list(1), list(2), list(3), list(4), call.argument(5).toBool()};
  return finish_with_any(call, pool.run());
}

bool run_softmax(Call& call, bool logarithm) {
  const at::Tensor input = call.tensor(0);
  const c10::IValue& named = call.argument(2);
  if ((!named.isNone() && named.toScalarType() != Dtype::Float) ||
      !suits_softmax(input, call.argument(1).toInt()) ||
      lazy::takes_softmax_of(input, call.argument(1).toInt())) {
    return false;
  }
  call.finish_with(softmax(input, logarithm));
  return true;
}

bool run_cross_entropy(Call& call) {
  const at::Tensor logits = call.tensor(0);
  const bool is_weighted = call.tensor(2).defined() || call.argument(5).toDouble() != 0;
  if (is_weighted || !call.argument(4).isInt()) {
    return false;
  }
  const CrossEntropy loss{logits, call.tensor(1), call.argument(3).toInt(),
                          call.argument(4).toInt()};
  if (!loss.suits_kernel()) return false;
  call.finish_with(loss.run());
  return true;
}

bool run_kernel(Call& call, LayerKind layer) {
  switch (layer) {
    case LayerKind::layer_norm:
    case LayerKind::rms_norm:
      return run_row_norm(call, layer == LayerKind::layer_norm);
    case LayerKind::softmax:
    case LayerKind::log_softmax:
      return run_softmax(call, layer == LayerKind::log_softmax);
    case LayerKind::batch_norm:
      return run_batch_norm(call);
    case LayerKind::group_norm:
      return run_group_norm(call);
    case LayerKind::instance_norm:
      return run_instance_norm(call);
    case LayerKind::max_pool:
      return run_max_pool(call);
    case LayerKind::cross_entropy:
      return run_cross_entropy(call);
    default:
      return false;
  }
}

}  // namespace

LoweredArgument cast_afresh(const at::Tensor& tensor, Dtype dtype) {
  const c10::NoGradGuard no_history;
  return {tensor, cast(tensor, dtype)};
}

bool run_own_layer(Call& call) {
  const LayerKind layer = call.plan().policy.layer;
  return layer != LayerKind::none && call.context().phase == Phase::forward &&
         !saved_tensors_are_hooked() && run_kernel(call, layer);
}

bool run_own_lowered_layer(Call& call, Dtype dtype, sharded_weights::Copies& copies) {
  // fp16 needs its linear node, which can sum in fp32 and tell of rows that it loses.
  if (saved_tensors_are_hooked() &&
      (dtype != Dtype::Half || call.plan().policy.layer == LayerKind::lstm)) {
    return false;
  }
  switch (call.plan().policy.layer) {
    case LayerKind::linear:
      return run_linear(call, call.tensor(0), call.tensor(1), call.tensor(2), WeightOrder::out_in,
                        dtype, copies);
    case LayerKind::addmm:
      return is_one(call.argument(3)) && is_one(call.argument(4)) &&
             run_linear(call, call.tensor(1), call.tensor(2), call.tensor(0), WeightOrder::in_out,
                        dtype, copies);
    case LayerKind::lstm:
      return run_lstm(call, dtype, copies);
    default:
      return false;
  }
}

}  // namespace dropcast
