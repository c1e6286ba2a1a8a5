// Passes lineage from a call's arguments to its results. Both paths of a call use it.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/call/operands.h"

namespace dropcast {

inline void add_operand(Descent& descent, const at::Tensor& tensor) {
  if (is_number(tensor)) return descent.add_number();
  // Masks and indices only choose, but integers may be added too.
  if (!is_castable(tensor.scalar_type())) return descent.add_number();
  // vmap adds a layer's bias apart, and so do layers that are written by hand.
  if (descent.adds() && base_of(tensor).dim() == 1 &&
      (is_parameter(tensor) || lineage_among_weights(tensor) == Lineage::weights)) {
    return;
  }
  descent.add_tensor(
      descent.may_give_weights() ? lineage_among_weights(tensor) : internals::lineage_of(tensor),
      tensor.dim() > 0);
}

// Before the call runs.
Lineage lineage_of_results(const Call& call);

// What has been written to a view, its base now holds too.
void give_lineage(const at::Tensor& result, Lineage lineage, bool was_written);

// The result is rounded only if this holds, the descent ends a block, and the context allows it.
inline bool may_round_result(const Plan& plan, const at::Tensor& input) {
  return plan.policy.has(kRounds) && !plan.is_users && input.scalar_type() == Dtype::Float &&
         input.dim() >= 4;
}

// fp16 could overflow unguarded.
inline bool allows_rounding(const Context& context) {
  return context.target == Dtype::BFloat16;
}

bool rounds_result(Call& call);

}  // namespace dropcast
