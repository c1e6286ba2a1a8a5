// Where an operator of the fp32 rule, though it computes in fp32, stores its result in 16 bits.
#pragma once

#include <cstdint>

#include "policies/promotion.h"

namespace dropcast {

// An input with additions behind it is a residual stream, and the result may carry that stream on.
// A matrix is usually a model's final embeddings.
constexpr bool norm_stays_short(int64_t dimensions, int additions_in_input) {
  return dimensions > 2 && additions_in_input == 0;
}

// Attention weights, as batch by heads by queries by keys, are rounded for the next product anyway.
// Other probabilities get sampled from or summed to 1, and fp16 would flush the small ones to 0.
constexpr bool softmax_stays_short(int64_t dimensions, int64_t over, Dtype dtype) {
  return dimensions == 4 && (over == 3 || over == -1) && dtype == Dtype::BFloat16;
}

// The higher terms of a polynomial, as in GELU's tanh form, need only fp32's range, which bf16
// has. Squares go into variances and distances, where a difference then cancels their digits.
constexpr bool power_stays_short(double exponent, Dtype dtype) {
  constexpr double kHighestDegree = 8;
  return dtype == Dtype::BFloat16 && exponent >= 3 && exponent <= kHighestDegree &&
         exponent == static_cast<int>(exponent);
}

}  // namespace dropcast
