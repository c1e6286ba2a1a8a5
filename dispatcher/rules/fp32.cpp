#include <algorithm>

#include "dispatcher/rules/fused.h"
#include "dispatcher/rules/rules.h"
#include "dispatcher/rules/running_sums.h"
#include "dispatcher/rules/solver_inputs.h"
#include "kernels/cast.h"
#include "policies/scalars.h"
#include "policies/short_results.h"

namespace dropcast {
namespace {

bool is_short_power(Call& call) {
  if (!call.plan().policy.has(kIsPower) || !call.dtypes().has_lowered) return false;
  const c10::IValue& exponent = call.argument(1);
  return (exponent.isInt() || exponent.isDouble()) &&
         power_stays_short(exponent.toScalar().toDouble(), call.dtypes().stored.result());
}

}  // namespace

bool names_its_dtype(const Call& call) {
  return call.plan().dtype_index >= 0 && !call.argument(call.plan().dtype_index).isNone();
}

bool fp32_rule_widens(Call& call) {
  if (!call.dtypes().has_16bit() || call.context().phase == Phase::backward) return false;
  if (call.dtypes().has_lowered) return true;
  // The job's own 16-bit tensors gain nothing from a result that is rounded back into them.
  return (call.context().phase == Phase::forward || is_in_fp32_module(call.device())) &&
         !call.plan().writes;
}

void apply_fp32(Call& call) {
  const Plan& plan = call.plan();
  if (names_its_dtype(call)) return call.run();
  if (!fp32_rule_widens(call) || is_short_power(call)) return apply_promote(call);
  const std::optional<Dtype> stored_as = short_result_dtype(call);

  const int additions = std::min(additions_after(call), kMaxShortAdditions);
  const Promotion& stored = call.dtypes().stored;
  const Dtype dtype = widened(plan.writes ? stored.all().promoted() : stored.result());
  if (plan.policy.has(kAccumulates) && plan.dtype_index >= 0 && !plan.writes) {
    call.set_argument(plan.dtype_index, dtype);
  } else if (plan.policy.has(kSolves) && !plan.writes) {
    call.replace([&](const Slot& /*slot*/, const at::Tensor& tensor, size_t /*position*/) {
      return widened_with_digits(tensor, dtype);
    });
  } else {
    call.cast_all(dtype);
  }
  call.run();
  if (stored_as) {
    call.replace_results(
        [&](const at::Tensor& result) { return kernels::cast(result, *stored_as); });
  }
  call.inherit_marks(additions);
}

void apply_widest(Call& call) {
  Dtype dtype = widened(call.dtypes().stored.all().promoted());
  const int index = call.plan().dtype_index;
  const Dtype named =
      names_its_dtype(call) ? call.argument(index).toScalarType() : Dtype::Undefined;
  if (named == Dtype::Double) dtype = named;
  const bool too_narrow = is_castable(named) && c10::elementSize(named) < c10::elementSize(dtype);
  if (too_narrow) call.set_argument(index, dtype);
  call.cast_all(dtype);
  call.run();
  if (too_narrow && !call.plan().writes) {
    call.replace_results([&](const at::Tensor& result) { return result.to(named); });
  }
}

}  // namespace dropcast
