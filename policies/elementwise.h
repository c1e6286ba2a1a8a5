// When elementwise work on 16-bit tensors gives fp32 instead. Every path to a kernel asks here, so
// that a result does not depend on the path that its call took.
#pragma once

#include "policies/phase.h"
#include "policies/policy.h"
#include "policies/scalars.h"

namespace dropcast {

// Of a call that would give a 16-bit result.
struct ElementwiseFacts {
  Phase phase;
  bool has_lowered = false;
  bool has_complex = false;
  bool rounds_integers = false;
  bool has_misfit_number = false;
  bool may_leave_range = false;
  int additions = 0;
};

constexpr bool needs_fp32(const ElementwiseFacts& facts) {
  if (facts.phase == Phase::backward) return false;
  if (facts.phase == Phase::forward && facts.rounds_integers) return true;
  return facts.has_lowered &&
         (facts.phase == Phase::cast_disabled || facts.has_complex || facts.has_misfit_number ||
          facts.may_leave_range || facts.additions > kMaxShortAdditions);
}

// The same, asked of a call whose tensors all stand in for lowered ones.
constexpr bool stands_in_too(const ElementwiseFacts& facts) {
  return facts.phase == Phase::forward && !needs_fp32(facts);
}

struct Number {
  double value;
  bool is_operand;  // it stands where a tensor could, as `alpha` does not
};

// Whether the number could not do its work in `dtype`.
inline bool is_misfit(Number number, const Policy& policy, Dtype dtype) {
  return !fits(number.value, dtype) ||
         (number.is_operand && policy.has(kAdds) && is_wide_addend(number.value));
}

// How many additions in a row a result will have behind it. `terms` counts the tensor arguments,
// and `longest` is the most additions behind any of them.
inline int additions_after(const Policy& policy, int terms, int longest) {
  if (!policy.has(kAdds) && !policy.has(kScales)) return 0;
  if (terms < 2) return longest;
  return policy.has(kAdds) ? longest + 1 : 0;
}

}  // namespace dropcast
