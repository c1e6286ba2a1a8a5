#include "dispatcher/rules/growth.h"

#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/wrapped_numbers.h"
#include "dispatcher/rules/numbers.h"
#include "policies/growth.h"

namespace dropcast {
namespace {

double dropout_rate(const Call& call) {
  const bool drops =
      call.plan().policy.has(kDrops) && call.argument(2).toOptional<bool>().value_or(true);
  return drops ? call.argument(1).toDouble() : 0;
}

Bounds bounds_of(const Call& call) {
  Bounds bounds;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (is_castable(tensor.scalar_type()) && !internals::value_of_number(tensor) &&
        !(slot.written && call.plan().writes_to_out)) {
      bounds.add(internals::counts_additions(tensor) ? internals::additions_in(tensor) : 0);
    }
  });
  return bounds;
}

// An fp32 tensor may hold anything. It meets an fp16 result if it is 0-dim, or is copied in.
bool takes_in_wide_values(const Call& call) {
  const Plan& plan = call.plan();
  if (!plan.is_aten || plan.policy.form != Form::plain || plan.policy.has(kAdopts)) return false;
  bool found = false;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    found = found || (is_castable(tensor.scalar_type()) && !is_16bit(tensor.scalar_type()) &&
                      !slot.written && slot.role != Role::exempt && !is_number(tensor) &&
                      !internals::has_stand_in_mark(tensor));
  });
  return found;
}

// Such a value is saturated, as a number in its place would be.
bool fills_with_one_value(const Call& call) {
  const Plan& plan = call.plan();
  if (!plan.writes || !plan.policy.has(kStoresScalar) || !plan.policy.has(kFollowsDestination)) {
    return false;
  }
  return is_16bit(call.dtypes().stored.result());
}

// What the operator's policy cannot show: an option that makes it a sum, or a number over a tensor.
bool has_no_bound(const Call& call) {
  const c10::IValue* const divisor = call.argument("divisor_override");
  const c10::IValue* const accumulates = call.argument("accumulate");
  return (divisor != nullptr && !divisor->isNone()) ||
         (accumulates != nullptr && accumulates->isBool() && accumulates->toBool()) ||
         (call.plan().policy.has(kDivides) && is_number(call.tensor(0))) ||
         (takes_in_wide_values(call) && !fills_with_one_value(call));
}

}  // namespace

bool may_leave_range(const Call& call, Dtype dtype) {
  if (dtype != Dtype::Half) return false;
  return has_no_bound(call) ||
         may_leave_range(call.plan().policy, dtype,
                         {bounds_of(call), numbers_in(call), dropout_rate(call)});
}

int additions_to_cover(const Call& call, Dtype dtype) {
  if (dtype != Dtype::Half) return 0;
  if (takes_in_wide_values(call)) return kMaxShortAdditions;
  return additions_to_cover(call.plan().policy, dtype,
                            {bounds_of(call), numbers_in(call), dropout_rate(call)});
}

void pass_growth_to_bases(const Call& call) {
  call.visit_results([](const at::Tensor& result) {
    if (!result.is_view()) return;
    const at::TensorBase& base = result._base();
    const int additions = internals::additions_in(result);
    if (internals::counts_additions(base) && additions > internals::additions_in(base)) {
      internals::mark_lowered(base, additions);
    }
  });
}

}  // namespace dropcast
