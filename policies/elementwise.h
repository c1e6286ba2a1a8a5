// When elementwise work on 16-bit tensors gives fp32 instead. Every path to a kernel asks here, so
// that a result does not depend on the path that its call took.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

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
  bool may_overflow = false;
  int additions = 0;
};

constexpr bool needs_fp32(const ElementwiseFacts& facts) {
  if (facts.phase == Phase::backward) return false;
  if (facts.phase == Phase::forward && facts.rounds_integers) return true;
  return facts.has_lowered &&
         (facts.phase == Phase::cast_disabled || facts.has_complex || facts.has_misfit_number ||
          facts.may_overflow || facts.additions > kMaxShortAdditions);
}

// The same, asked of a call whose tensors all stand in for lowered ones.
constexpr bool stands_in_too(const ElementwiseFacts& facts) {
  return facts.phase == Phase::forward && !needs_fp32(facts);
}

// Whether the number could not do its work in `dtype`. A factor such as `alpha` is no operand.
inline bool is_misfit(double number, bool is_operand, const Policy& policy, Dtype dtype) {
  return !fits(number, dtype) || (is_operand && policy.has(kAdds) && is_wide_addend(number));
}

// No guard watches pointwise work, so what can grow by much gets fp32's range. `factors` counts the
// floating tensors, whose values are unknown.
inline bool may_overflow(const Policy& policy, Dtype dtype, int factors,
                         std::span<const double> numbers) {
  constexpr double kLargestFp16Factor = 64;
  if (dtype != Dtype::Half || (!policy.has(kMultiplies) && !policy.has(kDivides))) return false;
  return factors > 1 || std::ranges::any_of(numbers, [&](double number) {
           return std::abs(policy.has(kDivides) ? 1 / number : number) > kLargestFp16Factor;
         });
}

// How many additions in a row a result will have behind it. `terms` counts the tensor arguments,
// and `longest` is the most additions behind any of them.
inline int additions_after(const Policy& policy, int terms, int longest) {
  if (!policy.has(kAdds) && !policy.has(kScales)) return 0;
  if (terms < 2) return longest;
  return policy.has(kAdds) ? longest + 1 : 0;
}

}  // namespace dropcast
