#include "dispatcher/rules/numbers.h"

#include <algorithm>
#include <cmath>

#include "dispatcher/internals/wrapped_numbers.h"
#include "policies/elementwise.h"

namespace dropcast {
namespace {

std::optional<double> real_value(const c10::IValue& value) {
  if (value.isDouble()) return value.toDouble();
  if (value.isInt()) return static_cast<double>(value.toInt());
  return std::nullopt;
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
  bool misfit = false;
  const auto check = [&](std::optional<double> value, bool is_operand) {
    misfit = misfit || (value && is_misfit(*value, is_operand, policy, dtype));
  };
  for (const uint32_t index : call.plan().scalars) {
    misfit = misfit || call.argument(index).isComplexDouble();
    check(real_value(call.argument(index)), index == 1);
  }
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    check(internals::value_of_number(tensor), true);
    // Reading a 0-dim tensor's value would wait for the device, so assume the worst.
    misfit = misfit || (policy.has(kStoresScalar) && tensor.dim() == 0 && !is_number(tensor) &&
                        is_castable(tensor.scalar_type()) && !is_16bit(tensor.scalar_type()));
  });
  return misfit;
}

bool may_overflow(const Call& call, Dtype dtype) {
  if (dtype != Dtype::Half) return false;
  int factors = 0;
  c10::SmallVector<double, 2> numbers;
  for (const uint32_t index : call.plan().scalars) {
    if (const std::optional<double> value = real_value(call.argument(index))) {
      numbers.push_back(*value);
    }
  }
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (const std::optional<double> value = internals::value_of_number(tensor)) {
      numbers.push_back(*value);
    } else if (is_castable(tensor.scalar_type()) && !(slot.written && call.plan().writes_to_out)) {
      ++factors;
    }
  });
  return may_overflow(call.plan().policy, dtype, factors, numbers);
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
