#include "dispatcher/rules/fused.h"

#include <c10/core/GradMode.h>

#include <limits>

#include "dispatcher/cache/activation_cache.h"
#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/deferred/group_norm.h"
#include "dispatcher/deferred/row_norm.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/rules/numbers.h"
#include "kernels/batch_norm.h"
#include "kernels/cast.h"
#include "kernels/cross_entropy.h"
#include "kernels/linear.h"
#include "kernels/max_pool.h"
#include "kernels/raw_tensor.h"
#include "kernels/row_norm.h"
#include "kernels/softmax.h"
#include "policies/short_results.h"
#include "rnn/lstm.h"

namespace dropcast {
namespace {

using internals::is_lowered;
using kernels::Operand;

Operand short_weight(const at::Tensor& weight, Dtype dtype, sharded_weights::Copies& copies) {
  if (!weight.defined() || weight.scalar_type() == dtype) return {weight, weight};
  c10::Storage cached = weight_cache::fetch(weight, dtype);
  if (cached) return {weight, kernels::tensor_on(std::move(cached), 0, dtype, weight)};
  Operand uncached = cast_afresh(weight, dtype);
  copies.add(weight, uncached.values);
  return uncached;
}

bool run_linear(Call& call, const at::Tensor& input, const at::Tensor& weight,
                const at::Tensor& bias, kernels::WeightOrder order, Dtype dtype,
                sharded_weights::Copies& copies) {
  const auto floats = [](const at::Tensor& each) { return is_castable(each.scalar_type()); };
  if (!floats(input) || !floats(weight) || (bias.defined() && !floats(bias)) ||
      !kernels::suits_linear(input, weight, bias, order)) {
    return false;
  }
  // Without grad, addmm's addend looks like any activation.
  const bool caches_bias =
      order == kernels::WeightOrder::out_in || !bias.defined() || bias.requires_grad();
  call.finish_with(kernels::linear(
      short_data(input, dtype, weight.const_data_ptr()), short_weight(weight, dtype, copies),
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
      lstm.run([&](const at::Tensor& data) { return short_data(data, dtype, nullptr); },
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
  // With neither a weight nor a 16-bit input, it may be no part of a model.
  const bool is_wide = input.scalar_type() == Dtype::Float;
  if ((is_wide && !weight.defined()) || !kernels::is_plain(input)) return false;
  const c10::IValue& epsilon = call.argument(centered ? 4 : 3);
  const kernels::RowNorm norm{
      input,
      call.argument(1).toDimVector(),
      weight,
      centered ? call.tensor(3) : at::Tensor(),
      epsilon.isNone() ? std::numeric_limits<float>::epsilon() : epsilon.toDouble(),
      centered};
  if (!norm.suits_kernel()) return false;

  const std::optional<Dtype> stored_as = short_result_dtype(call);
  const Dtype dtype = stored_as.value_or(Dtype::Float);
  if (finish_with_any(call, deferred::record_row_norm(norm, dtype))) return true;

  // A layer usually reads the result next, and then finds it cast already.
  const Dtype target = call.context().target;
  const bool makes_copy = !stored_as && (is_wide || input.scalar_type() == target) &&
                          activation_cache::is_on(input.device());
  const auto [output, copy] = norm.run(dtype, makes_copy ? std::optional(target) : std::nullopt);
  if (makes_copy) activation_cache::offer(output, copy);
  call.finish_with(output);
  return true;
}

bool run_batch_norm(Call& call) {
  const kernels::BatchNorm norm{call.tensor(0),
                                call.tensor(1),
                                call.tensor(2),
                                call.tensor(3),
                                call.tensor(4),
                                call.argument(5).toBool(),
                                call.argument(6).toDouble(),
                                call.argument(7).toDouble()};
  if (!is_lowered(norm.input) || !norm.suits_kernel()) return false;
  call.finish_with(norm.run());
  return true;
}

bool run_group_norm(Call& call) {
  const deferred::GroupNorm norm{call.tensor(0), call.tensor(2), call.tensor(3),
                                 call.argument(1).toSymInt().maybe_as_int().value_or(0),
                                 call.argument(4).toDouble()};
  const bool is_in_model = is_16bit(norm.input.scalar_type()) || norm.weight.defined();
  return is_in_model && finish_with_any(call, norm.run(Dtype::Float));
}

bool run_instance_norm(Call& call) {
  const at::Tensor input = call.tensor(0);
  const bool tracks = call.tensor(3).defined() || call.tensor(4).defined();
  if (!is_lowered(input) || !kernels::is_plain(input) || input.dim() < 2 || tracks ||
      !call.argument(5).toBool()) {
    return false;
  }
  const deferred::GroupNorm norm{input, call.tensor(1), call.tensor(2), input.size(1),
                                 call.argument(7).toDouble()};
  return finish_with_any(call, norm.run(input.scalar_type()));
}

bool run_max_pool(Call& call) {
  const auto list = [&](size_t index) { return call.argument(index).toDimVector(); };
  const kernels::MaxPool pool{call.tensor(0), list(1), list(2),
                              list(3),        list(4), call.argument(5).toBool()};
  return is_lowered(pool.input) && finish_with_any(call, pool.run());
}

bool run_softmax(Call& call, bool logarithm) {
  const at::Tensor input = call.tensor(0);
  const c10::IValue& named = call.argument(2);
  if ((!named.isNone() && named.toScalarType() != Dtype::Float) ||
      !kernels::suits_softmax(input, call.argument(1).toInt())) {
    return false;
  }
  call.finish_with(
      kernels::softmax(input, logarithm, short_result_dtype(call).value_or(Dtype::Float)));
  return true;
}

bool run_cross_entropy(Call& call) {
  const at::Tensor logits = call.tensor(0);
  const bool was_widened = internals::holds_short_values(logits) && !is_parameter(logits);
  const bool is_weighted = call.tensor(2).defined() || call.argument(5).toDouble() != 0;
  if ((!was_widened && !is_16bit(logits.scalar_type())) || is_weighted ||
      !call.argument(4).isInt()) {
    return false;
  }
  const kernels::CrossEntropy loss{logits, call.tensor(1), call.argument(3).toInt(),
                                   call.argument(4).toInt()};
  if (!loss.suits_kernel()) return false;
  call.finish_with(loss.run(was_widened ? call.context().target : logits.scalar_type()));
  return true;
}

bool run_kernel(Call& call, Fusion fusion) {
  switch (fusion) {
    case Fusion::layer_norm:
    case Fusion::rms_norm:
      return run_row_norm(call, fusion == Fusion::layer_norm);
    case Fusion::softmax:
    case Fusion::log_softmax:
      return run_softmax(call, fusion == Fusion::log_softmax);
    case Fusion::batch_norm:
      return run_batch_norm(call);
    case Fusion::group_norm:
      return run_group_norm(call);
    case Fusion::instance_norm:
      return run_instance_norm(call);
    case Fusion::max_pool:
      return run_max_pool(call);
    case Fusion::cross_entropy:
      return run_cross_entropy(call);
    default:
      return false;
  }
}

}  // namespace

Operand cast_afresh(const at::Tensor& tensor, Dtype dtype) {
  const c10::NoGradGuard no_history;
  return {tensor, kernels::cast(tensor, dtype)};
}

Operand short_data(const at::Tensor& data, Dtype dtype, const void* reader) {
  if (data.scalar_type() == dtype) return {data, data};
  at::Tensor shared = activation_cache::fetch(data, dtype, reader);
  return shared.defined() ? Operand{data, std::move(shared)} : cast_afresh(data, dtype);
}

bool run_fused(Call& call) {
  const Fusion fusion = call.plan().policy.fusion;
  if (fusion == Fusion::none || call.context().phase != Phase::forward ||
      !run_kernel(call, fusion)) {
    return false;
  }
  fusion == Fusion::max_pool ? call.inherit_marks() : call.mark_results();
  return true;
}

bool run_fused_layer(Call& call, Dtype dtype, sharded_weights::Copies& copies) {
  using kernels::WeightOrder;
  switch (call.plan().policy.fusion) {
    case Fusion::linear:
      return run_linear(call, call.tensor(0), call.tensor(1), call.tensor(2), WeightOrder::out_in,
                        dtype, copies);
    case Fusion::addmm:
      return is_one(call.argument(3)) && is_one(call.argument(4)) &&
             run_linear(call, call.tensor(1), call.tensor(2), call.tensor(0), WeightOrder::in_out,
                        dtype, copies);
    case Fusion::lstm:
      return run_lstm(call, dtype, copies);
    default:
      return false;
  }
}

std::optional<Dtype> short_result_dtype(Call& call) {
  const Fusion fusion = call.plan().policy.fusion;
  const bool is_norm = fusion == Fusion::layer_norm || fusion == Fusion::rms_norm;
  if (!is_norm && fusion != Fusion::softmax) return std::nullopt;
  const at::Tensor input = call.tensor(0);
  if (!is_lowered(input) || input.is_nested() || call.context().phase != Phase::forward ||
      call.dtypes().stored.all().has(Dtype::Double)) {
    return std::nullopt;
  }
  const bool stays_short =
      is_norm ? norm_stays_short(input.dim(), internals::additions_in(input))
              : call.argument(2).isNone() &&
                    softmax_stays_short(input.dim(), call.argument(1).toInt(), input.scalar_type());
  return stays_short ? std::optional(input.scalar_type()) : std::nullopt;
}

}  // namespace dropcast
