#include "dispatcher/call/numbers.h"

#include "dispatcher/torch/float_limits.h"
#include "policies/scalars.h"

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

void fit_stored_numbers(Call& call, Dtype dtype) {
  for (const uint32_t index : call.plan().scalars) {
    const std::optional<double> value = real_value(call.argument(index));
    if (value && overflows(*value, dtype)) call.set_argument(index, saturated(*value, dtype));
  }
}

}  // namespace dropcast
