#include "dispatcher/autocast/apply.h"

#include "dispatcher/autocast/rules.h"
#include "dispatcher/autocast/scattered_sums.h"
#include "dispatcher/call/descent.h"
#include "dispatcher/layers/convolution_choices.h"
#include "dispatcher/layers/heads.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/errors.h"

namespace dropcast {
namespace {

bool run_as_autocast(Call& call) {
  if (!is_left_to_autocast(call)) return false;
  // Our kernels give fp32, as autocast does for a loss alone.
  const LayerKind layer = call.plan().policy.layer;
  const at::Tensor input = layer == LayerKind::none ? at::Tensor() : call.input();
  const bool is_norm = layer == LayerKind::layer_norm || layer == LayerKind::rms_norm ||
                       layer == LayerKind::group_norm;
  if ((!is_norm && layer != LayerKind::cross_entropy) || !run_own_layer(call)) {
    // Autocast's kernel finds its keys afresh.
    std::optional<lazy::OfferOwnOperators> offer;
    if (call.plan().fusing.way != Fusing::Way::never) offer.emplace();
    call.run_native_autocast();
  } else if (is_norm) {
    call.replace_results(
        [&](const at::Tensor& result) { return cast(result, input.scalar_type()); });
  }
  return true;
}

void apply_rule(Call& call) {
  if (run_scattered_sum(call) || run_as_autocast(call) || run_own_layer(call)) return;
  switch (call.plan().policy.rule) {
    case Rule::lower:
      return apply_lower(call);
    case Rule::fp32:
      return apply_fp32(call);
    case Rule::promote:
      return apply_promote(call);
    case Rule::keep:
      return call.plan().policy.form == Form::convolution_gradient ? run_atens_convolution(call)
                                                                   : call.run();
  }
}

bool may_try_again(const Call& call, const std::exception& error) {
  const Plan& plan = call.plan();
  if (plan.policy.form == Form::collective) return false;
  // An aten operator checks dtypes before it writes. One that loops over a list may be half done.
  const bool may_have_written =
      plan.writes && (!plan.is_aten || plan.policy.form == Form::per_index);
  return !may_have_written && internals::may_be_about_dtypes(error, plan.is_repeatable);
}

// No table can know every kernel's dtypes on every device, so a refused call gets a second try in
// full precision. If the job has made a real mistake, that try raises what fp32 would have.
void apply_rule_or_widen(Call& call) {
  const Call::Arguments saved = call.save_arguments();
  try {
    return apply_rule(call);
  } catch (const std::exception& error) {
    if (!may_try_again(call, error)) throw;
  }
  call.restore_arguments(saved);
  apply_widest(call);
  count(call.plan().counts.retried);
}

}  // namespace

bool dtypes_matter(const Call& call) {
  const ArgumentDtypes& dtypes = call.dtypes();
  const bool double_meets_named_dtype =
      dtypes.stored.all().has(Dtype::Double) && call.plan().dtype_index >= 0;
  return call.plan().policy.rule == Rule::lower || dtypes.has_16bit() || dtypes.mixed() ||
         double_meets_named_dtype;
}

void cast_and_run(Call& call) {
  if (thread_mode().is_fp8()) heads::note_call(call);
  const Plan& plan = call.plan();
  std::optional<lazy::RoundResult> rounding;
  if (rounds_result(call)) rounding.emplace();
  if (dtypes_matter(call)) return apply_rule_or_widen(call);
  // A third party's autocast kernel casts fp32 too, and so do our own kernels.
  !plan.is_aten || plan.policy.layer != LayerKind::none ? apply_rule(call) : call.run();
}

}  // namespace dropcast
