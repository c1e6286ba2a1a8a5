// How large pointwise work can make an fp16 tensor. No guard watches it, so a lowered fp16 tensor's
// count of additions is also a bound: with n behind it, it is at most n + 1 times the largest
// result that the guard lets out of a layer. Work whose bound would not fit gives fp32.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "policies/elementwise.h"

namespace dropcast {

constexpr double kRoomAboveLayers = kMaxShortAdditions + 1;
constexpr double kLargestLayerResult = 65504 / kRoomAboveLayers;

// Of a call's floating tensors, in multiples of kLargestLayerResult.
struct Bounds {
  int tensors = 0;
  int largest = 1;
  int sum = 0;

  constexpr void add(int additions) {
    ++tensors;
    largest = std::max(largest, additions + 1);
    sum += additions + 1;
  }
};

struct RangeFacts {
  Bounds bounds;
  std::span<const Number> numbers;
  double dropout_rate = 0;
};

namespace growth {

// 1 for a number that is known to be stored, added or compared. Any other may be a factor.
inline double factor_of(Number number, const Policy& policy) {
  if (policy.has(kDivides)) return 1 / std::abs(number.value);
  if (policy.has(kMultiplies)) return std::abs(number.value);
  const bool is_no_factor =
      policy.has(kStoresScalar) || (number.is_operand && policy.has(kMixesNatively));
  return is_no_factor ? 1 : std::abs(number.value);
}

inline double bound_on_result(const Policy& policy, const RangeFacts& facts) {
  const bool is_product = policy.has(kMultiplies) || policy.has(kDivides);
  if (policy.has(kGrows) || policy.rule == Rule::fp32 || policy.rule == Rule::lower ||
      (is_product && facts.bounds.tensors > 1)) {
    return std::numeric_limits<double>::infinity();
  }
  if (policy.form == Form::normalization) return 1;
  if (policy.rule == Rule::keep) return facts.bounds.largest;
  double bound = policy.has(kAdds) ? facts.bounds.sum : facts.bounds.largest;
  double factor = 1 / (1 - facts.dropout_rate);
  for (const Number number : facts.numbers) {
    factor = std::max(factor, factor_of(number, policy));
    // Infinity is the job's own, and a number that is larger than fp16's is a misfit.
    const double size = std::isfinite(number.value) ? std::abs(number.value) : 0;
    const double share = std::min(size / kLargestLayerResult, kRoomAboveLayers);
    if (policy.has(kStoresScalar)) bound = std::max(bound, share);
    if (policy.has(kAdds) && number.is_operand) bound += share;
  }
  return bound * factor;
}

inline bool shrinks_by_much(const Policy& policy, std::span<const Number> numbers) {
  constexpr double kMostShrinking = 64;
  return policy.has(kScales) && std::ranges::any_of(numbers, [&](Number number) {
           const double factor = factor_of(number, policy);
           return factor > 0 && factor < 1 / kMostShrinking;
         });
}

}  // namespace growth

inline bool may_leave_range(const Policy& policy, Dtype dtype, const RangeFacts& facts) {
  return dtype == Dtype::Half && (growth::bound_on_result(policy, facts) > kRoomAboveLayers ||
                                  growth::shrinks_by_much(policy, facts.numbers));
}

// The fewest additions that a result in `dtype` must be marked with.
inline int additions_to_cover(const Policy& policy, Dtype dtype, const RangeFacts& facts) {
  if (dtype != Dtype::Half) return 0;
  const double bound = std::clamp(growth::bound_on_result(policy, facts), 1.0, kRoomAboveLayers);
  return static_cast<int>(std::ceil(bound)) - 1;
}

}  // namespace dropcast
