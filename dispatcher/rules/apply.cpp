#include "dispatcher/rules/apply.h"

#include "dispatcher/call/operands.h"
#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/errors.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/rules/frozen_norms.h"
#include "dispatcher/rules/fused.h"
#include "dispatcher/rules/growth.h"
#include "dispatcher/rules/heads.h"
#include "dispatcher/rules/rules.h"
#include "dispatcher/rules/running_sums.h"
#include "dispatcher/rules/scattered_sums.h"
#include "dispatcher/rules/stand_ins.h"

namespace dropcast {
namespace {

// A third party's autocast kernel casts fp32 too, and so do our own kernels. A range has no tensor
// to show its dtype.
bool always_has_rule(const Plan& plan) {
  return !plan.is_aten || plan.policy.form == Form::range || plan.policy.fusion != Fusion::none;
}

// Whether the results would require grad, were this not inside an autograd.Function.
bool stands_for_grad_mode(const Call& call) {
  if (!internals::inside_function_forward() || call.plan().policy.form == Form::like) return false;
  bool found = false;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    found = found || internals::would_need_grad(tensor);
  });
  return found;
}

// A product or multiple of weights is a weight too, as when adapters are merged.
bool makes_weights(const Call& call) {
  const Plan& plan = call.plan();
  if (plan.writes || (!plan.policy.has(kScales) && plan.policy.form != Form::product)) return false;
  bool all = true;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    all = all && (is_number(tensor) || is_made_of_weights(tensor));
  });
  return all;
}

// Where dropcast is off, a lowered tensor gets help only if it meets another dtype or leaves.
bool is_left_to_pytorch(const Call& call) {
  const Policy& policy = call.plan().policy;
  return !call.is_served() && !call.dtypes().mixed() &&
         (policy.rule != Rule::keep || policy.form == Form::collective);
}

void run_by_rule(Call& call) {
  if (run_fused(call)) return;
  if (call.plan().writes && call.dtypes().has_lowered) widen_accumulators(call);
  if (run_scattered_sum(call)) return;
  switch (call.plan().policy.rule) {
    case Rule::lower:
      return apply_lower(call);
    case Rule::fp32:
      return apply_fp32(call);
    case Rule::promote:
      return apply_promote(call);
    case Rule::keep:
      return apply_keep(call);
  }
}

void apply_rule(Call& call) {
  if (is_left_to_pytorch(call)) {
    call.run();
    return call.inherit_marks();
  }
  if (is_frozen_norm_in_fp16(call)) return guard_frozen_norm(call, [&] { run_by_rule(call); });
  run_by_rule(call);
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
  const bool spreads_grad = stands_for_grad_mode(call);
  const bool spreads_weights = makes_weights(call);
  std::optional<AmongStandIns> stand_ins;
  if (call.dtypes().has_stand_in && call.plan().policy.rule != Rule::lower) stand_ins.emplace(call);
  if (dtypes_matter(call)) {
    apply_rule_or_widen(call);
  } else {
    always_has_rule(call.plan()) ? apply_rule(call) : call.run();
  }
  if (stand_ins) stand_ins->finish();
  if (call.plan().writes && thread_mode().dtype() == Dtype::Half) pass_growth_to_bases(call);
  if (spreads_weights) call.visit_results(internals::mark_made_of_weights);
  if (spreads_grad) {
    call.visit_results([](const at::Tensor& result) {
      if (result.is_floating_point()) internals::mark_would_need_grad(result);
    });
  }
}

}  // namespace dropcast
