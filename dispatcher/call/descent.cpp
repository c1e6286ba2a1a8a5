#include "dispatcher/call/descent.h"

namespace dropcast {
namespace {

Descent descent_of(const Call& call) {
  const Plan& plan = call.plan();
  Descent descent(plan.policy, plan.writes);
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    // A norm's result is as large as its parameters make it.
    if (plan.policy.form != Form::normalization || slot.index == 0) add_operand(descent, tensor);
  });
  if (!plan.scalars.empty() && plan.policy.has(kStoresScalar)) descent.add_number();
  return descent;
}

}  // namespace

Lineage lineage_of_results(const Call& call) {
  const Plan& plan = call.plan();
  // A layer that stays fp32 is a model's all the same, but a fixed filter is none.
  if (plan.layer_form && plan.layer_form != Form::product && !plan.has_addend &&
      (plan.layer_form != Form::convolution || is_parameter(call.right_factor()))) {
    return Lineage::activation;
  }
  return descent_of(call).of_result();
}

bool rounds_result(Call& call) {
  const Plan& plan = call.plan();
  return plan.policy.has(kRounds) && may_round_result(plan, call.input()) &&
         descent_of(call).ends_block() && allows_rounding(call.context());
}

void give_lineage(const at::Tensor& result, Lineage lineage, bool was_written) {
  if (internals::lineage_of(result) == lineage || !result.is_floating_point()) return;
  if (was_written && is_parameter(result)) return;
  internals::set_lineage(result, lineage);
  if (was_written && result.is_view() && is_activation(lineage)) {
    internals::set_lineage(result._base(), Lineage::activation);
  }
}

}  // namespace dropcast
