#include "dispatcher/layers/fp16_layer.h"

#include <ATen/ops/add.h>
#include <ATen/ops/scalar_tensor.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/call/numbers.h"
#include "dispatcher/call/operands.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/model_maths.h"
#include "dispatcher/layers/scaled_layer.h"
#include "dispatcher/lazy/backing.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/scaled_node.h"
#include "dispatcher/state/options.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/profiler_range.h"
#include "dispatcher/torch/tracing.h"
#include "policies/einsum.h"
#include "policies/scaling.h"

namespace dropcast {
namespace {

bool is_factor(const Call& call, const Slot& slot) {
  return slot.role != Role::bias && slot.role != Role::mask &&
         (slot.index != 0 || !call.plan().has_addend);
}

Tensors factors_of(const Call& call) {
  Tensors factors;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (is_castable(tensor.scalar_type()) && is_factor(call, slot)) factors.push_back(tensor);
  });
  return factors;
}

Tensors results_with_history(const Call& call) {
  Tensors results;
  call.visit_results([&](const at::Tensor& result) {
    if (result.requires_grad() && result.grad_fn()) results.push_back(result);
  });
  return results;
}

// What the operator would add to its product, in a shape that broadcasts over that.
struct Addend {
  at::Tensor values;  // may be undefined
  c10::Scalar beta = 1;
};

Addend take_addend(Call& call) {
  if (call.plan().has_addend) {
    Addend addend{is_zero(call["beta"]) ? at::Tensor() : call.input(), call["beta"].toScalar()};
    call.set("self", at::scalar_tensor(0, call.input().options().dtype(Dtype::Half)));
    call.set("beta", 0);
    return addend;
  }
  if (call.find("bias") == nullptr || !call.tensor("bias").defined()) return {};
  const at::Tensor bias = call.tensor("bias");
  // ATen's linear layer saves its operands in another order if it has no bias.
  call.set("bias", saved_tensors_are_hooked() ? c10::IValue(at::zeros_like(bias, Dtype::Half))
                                              : c10::IValue());
  if (call.plan().policy.form != Form::convolution) return {bias};
  at::DimVector sizes(call.right_factor().dim() - 1, 1);
  sizes[0] = bias.numel();
  return {bias.view(sizes)};
}

at::Tensor with_history(const at::Tensor& source, const ScaledHalf& scaled) {
  record_scaling(source, scaled.values, scaled.scale.factor);
  note_copy_of_operand(source, scaled.values, scaled.scale.factor);
  return scaled.values;
}

// These two replace the operands, and give what the result is to be multiplied by.
at::Tensor scale_product(Call& call, sharded_weights::Copies& uncached) {
  at::Tensor inverse;
  call.replace([&](const Slot& slot, const at::Tensor& tensor, size_t /*position*/) {
    if (!is_factor(call, slot)) return at::Tensor();
    const ScaledHalf scaled =
        is_cached_operand(call, slot, tensor)
            ? scaled_weight(tensor, uncached)
            : scaled_data(tensor, reader_of(call), c10::MemoryFormat::Preserve);
    inverse = inverse.defined() ? inverse.mul(scaled.scale.inverse) : scaled.scale.inverse;
    return with_history(tensor, scaled);
  });
  if (call.plan().has_addend && !is_one(call["alpha"])) {
    inverse = inverse.mul(call["alpha"].toScalar());
    call.set("alpha", 1);
  }
  return inverse;
}

// The scores must stay as they are, so what the queries gain, the keys lose.
at::Tensor scale_attention(Call& call) {
  const auto [queries, keys, values] =
      std::array{call.tensor("query"), call.tensor("key"), call.tensor("value")};
  const at::Tensor bits =
      scale_of_factor(queries).factor.log2().sub(scale_of_factor(keys).factor.log2());
  const at::Tensor factor = bits.div(2, "floor").exp2();
  const auto balanced = [&](const at::Tensor& source, const at::Tensor& by) {
    at::Tensor wide;
    {
      const c10::NoGradGuard no_history;
      wide = cast(times(source, by, Dtype::Float), Dtype::Half, Overflow::saturate);
    }
    return with_history(source, {wide, {by, {}}});
  };
  call.set("query", balanced(queries, factor));
  call.set("key", balanced(keys, factor.reciprocal()));
  const Scale scale = scale_for(values, {kRoomOfValues, {}}, std::nullopt);
  call.set("value", with_history(values, scaled_half(values, scale)));
  return scale.inverse;
}

at::Tensor unscaled(const at::Tensor& result, const at::Tensor& inverse, const Addend& addend) {
  at::Tensor floats;
  {
    const c10::NoGradGuard no_history;
    floats = times(result, inverse, Dtype::Float);
  }
  record_scaling(result, floats, inverse);
  if (addend.values.defined()) {
    const lazy::OfferOwnOperators offer;
    // As the operator would, this refuses an addend that is larger than the product.
    floats = at::add(floats, addend.values.expand_as(floats), addend.beta);
  }
  lazy::note_stored_in_fp16(floats);
  return floats;
}

// Those of dropcast's own linear layer are written in fp32, where nothing overflows.
bool has_wide_gradients(const at::Tensor& result, at::TensorList factors) {
  const auto is_own_half = [](const at::Tensor& each) {
    return each.scalar_type() == Dtype::Half && is_parameter(each);
  };
  return result.grad_fn()->name() == kLinearNode &&
         has_wide_product(result.device(), Dtype::Half) &&
         std::ranges::none_of(factors, is_own_half);
}

}  // namespace

bool can_be_scaled(const Call& call) {
  Tensors tensors;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) { tensors.push_back(tensor); });
  if (!are_plain_together(tensors) || !internals::runs_on_real_tensors()) return false;
  const Plan& plan = call.plan();
  if (plan.policy.form == Form::attention) return true;
  if (plan.policy.form == Form::convolution) {
    // ATen is to raise for a bias of another length.
    const at::Tensor& weight = call.right_factor();
    if (weight.dim() < 3) return false;
    const int64_t channels =
        is_transposed_convolution(call) ? weight.size(1) * call["groups"].toInt() : weight.size(0);
    return call.find("bias") == nullptr || !call.tensor("bias").defined() ||
           call.tensor("bias").sizes() == at::IntArrayRef(channels);
  }
  const c10::IValue* const equation = call.find("equation");
  return is_product(plan) && factors_of(call).size() == 2 && call.find("use_gelu") == nullptr &&
         (equation == nullptr || !sums_one_operand_alone(equation->toStringRef()));
}

void run_with_scaled_operands(Call& call, Lowering& lowering, sharded_weights::Copies& uncached,
                              c10::function_ref<void()> run_operator) {
  const bool is_attention = call.plan().policy.form == Form::attention;
  const Addend addend = take_addend(call);
  scaling::LayerNote note;
  {
    const ProfilerRange range("dropcast::scale_operands");
    note.inverse = is_attention ? scale_attention(call) : scale_product(call, uncached);
  }
  const Tensors factors = factors_of(call);
  const internals::GraphPosition first_node = internals::next_node_position();
  run_operator();
  if (const Tensors results = results_with_history(call); !results.empty()) {
    if (is_attention) note.norm = bound_on_norms(factors);
    scaling::note_fp16_layer(results, first_node, note);
  }
  lowering.hand_over_results();
  call.replace_results(
      [&](const at::Tensor& result) { return unscaled(result, note.inverse, addend); });
}

void run_with_scaled_gradients(Call& call, c10::function_ref<void()> run_operator) {
  const Tensors factors = factors_of(call);
  const internals::GraphPosition first_node = internals::next_node_position();
  run_operator();
  const Tensors results = results_with_history(call);
  if (results.empty() || !options().scales_loss) return;
  scaling::LayerNote note;
  if (!factors.empty() && !has_wide_gradients(results[0], factors))
    note.norm = bound_on_norms(factors);
  scaling::note_fp16_layer(results, first_node, note);
}

}  // namespace dropcast
