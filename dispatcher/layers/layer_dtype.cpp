#include "dispatcher/layers/layer_dtype.h"

#include "dispatcher/call/operands.h"
#include "dispatcher/layers/model_maths.h"
#include "dispatcher/plan/skip_reasons.h"

namespace dropcast {
namespace {

// The dtypes in a call, apart from masks, which follow the rest.
struct Mix {
  DtypeSet stored;
  DtypeSet own_weights;  // weights that the job made 16-bit
  DtypeSet own_data;
  bool has_weight = false;
  bool has_sparse = false;
};

Mix mix_of(const Call& call) {
  Mix mix;
  const bool is_product = call.plan().policy.form == Form::product;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (slot.role == Role::mask) return;
    const Dtype dtype = tensor.scalar_type();
    const bool is_weight =
        is_product ? is_parameter(tensor) && !is_activation(lineage_among_weights(tensor))
                   : slot.role == Role::weight;
    mix.stored.add(dtype);
    mix.has_weight = mix.has_weight || is_weight;
    mix.has_sparse = mix.has_sparse || (tensor.layout() != c10::kStrided && !tensor.is_nested());
    if (is_16bit(dtype)) (is_weight ? mix.own_weights : mix.own_data).add(dtype);
  });
  return mix;
}

LayerDtype not_lowered(Dtype dtype, SkipReason why) {
  note_skip_reason(why);
  return {dtype, false};
}

}  // namespace

LayerDtype choose_layer_dtype(Call& call) {
  const auto [phase, target, shows_16_bits] = call.context();
  const ArgumentDtypes& dtypes = call.dtypes();
  const Mix mix = mix_of(call);
  if (dtypes.stored.all().has(Dtype::Double))
    return not_lowered(Dtype::Double, SkipReason::doubles);
  if (phase == Phase::backward) {
    // A hand-written backward multiplies a 16-bit gradient by the fp32 weight that it saved.
    const bool follows = mix.stored.has(target) && !mix.has_sparse;
    return {follows ? target : mix.stored.promoted(), false};
  }
  if (phase == Phase::cast_disabled) {
    return not_lowered(mix.stored.promoted(), thread_mode().waits_to_be_asked()
                                                  ? SkipReason::lacks_bf16
                                                  : SkipReason::cast_disabled);
  }
  if (mix.has_sparse || dtypes.has_complex)
    return not_lowered(Dtype::Float, SkipReason::sparse_or_complex);

  if (!mix.own_weights.empty()) return {mix.own_weights.promoted(), false};
  if (!mix.stored.has(Dtype::Float) && !mix.stored.mixed()) {
    const Dtype own = mix.stored.promoted();
    return {own, shows_16_bits && own == target};
  }
  // torch.autocast asks no more questions.
  if (shows_16_bits) return {target, true};
  if (!is_model_maths(call)) return not_lowered(mix.stored.promoted(), SkipReason::not_a_model);
  // Attention in a half model, after a step that gave fp32.
  if (!mix.has_weight && !mix.own_data.empty() && !mix.own_data.mixed()) {
    return {mix.own_data.promoted(), false};
  }
  return {target, true};
}

}  // namespace dropcast
