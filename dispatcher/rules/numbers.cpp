#include "dispatcher/rules/numbers.h"

#include <algorithm>
#include <cmath>

#include "dispatcher/internals/wrapped_numbers.h"

namespace dropcast {
namespace {

std::optional<double> real_value(const c10::IValue& value) {
  if (value.isDouble()) return value.toDouble();
  if (value.isInt()) return static_cast<double>(value.toInt());
  return std::nullopt;
}

}  // namespace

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
