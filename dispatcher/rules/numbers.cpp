#include "dispatcher/rules/numbers.h"

#include <algorithm>
#include <cmath>

#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/wrapped_numbers.h"
#include "policies/growth.h"

namespace dropcast {
namespace {

std::optional<double> real_value(const c10::IValue& value) {
  if (value.isDouble()) return value.toDouble();
  if (value.isInt()) return static_cast<double>(value.toInt());
  return std::nullopt;
}

c10::SmallVector<Number, 4> numbers_in(const Call& call) {
  c10::SmallVector<Number, 4> numbers;
  const auto add = [&](std::optional<double> value, bool is_operand) {
    if (value) numbers.push_back({*value, is_operand});
  };
  for (const uint32_t index : call.plan().scalars)
    add(real_value(call.argument(index)), index == 1);
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    add(internals::value_of_number(tensor), true);
  });
  return numbers;
}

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

bool is_one(const c10::IValue& factor) {
  return real_value(factor) == 1;
}

bool is_zero(const c10::IValue& factor) {
  return real_value(factor) == 0;
}

bool has_misfit_number(const Call& call, Dtype dtype) {
  const Policy& policy = call.plan().policy;
  bool misfit = std::ranges::any_of(
      numbers_in(call), [&](Number number) { return is_misfit(number, policy, dtype); });
  for (const uint32_t index : call.plan().scalars) {
    misfit = misfit || call.argument(index).isComplexDouble();
  }
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    // Reading a 0-dim tensor's value would wait for the device, so assume the worst.
    misfit = misfit || (policy.has(kStoresScalar) && tensor.dim() == 0 && !is_number(tensor) &&
                        is_castable(tensor.scalar_type()) && !is_16bit(tensor.scalar_type()));
  });
  return misfit;
}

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

bool range_collapses(const Call& call, Dtype dtype) {
  const auto number = [&](std::string_view name, double otherwise) {
    const c10::IValue* const value = call.argument(name);
    return value == nullptr ? otherwise : real_value(*value).value_or(otherwise);
  };
  const double start = number("start", 0);
  const double end = number("end", 0);
  const double gaps = number("steps", 0) - 1;
  const double step = gaps > 0 ? (end - start) / gaps : number("step", 1);
  return step != 0 && !tells_apart(std::max(std::abs(start), std::abs(end)), std::abs(step), dtype);
}

void fit_stored_numbers(Call& call, Dtype dtype) {
  for (const uint32_t index : call.plan().scalars) {
    const std::optional<double> value = real_value(call.argument(index));
    if (value && (call.dtypes().has_lowered ? !fits(*value, dtype) : overflows(*value, dtype))) {
      call.set_argument(index, nearest_fitting(*value, dtype));
    }
  }
}

}  // namespace dropcast
