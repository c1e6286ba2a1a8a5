// Whether a number that a job wrote for fp32 still does its work in a 16-bit dtype.
#pragma once

#include "policies/promotion.h"

namespace dropcast {

// A finite value beyond the dtype's range, such as -1e9 in fp16 or fp32's minimum in bf16.
bool overflows(double value, Dtype short_dtype);

// False if the value overflows, falls under the normal range (a tiny epsilon), or rounds onto
// ±1 (the 1 - 1e-7 of a clamp that is there to keep clear of 1).
bool fits(double value, Dtype short_dtype);

// For a tensor whose dtype cannot change: the closest value that keeps the purpose. It is finite,
// and is 0 or ±1 only if `value` is.
double nearest_fitting(double value, Dtype short_dtype);

// Whether numbers that are `step` apart, and no larger than `largest`, stay distinct.
bool tells_apart(double largest, double step, Dtype short_dtype);

// Whether adding this number calls for an fp32 result. Zero starts a running sum (`total = 0`),
// and a large offset would take up the few digits that the other term has.
bool is_wide_addend(double value);

// How many additions in a row a lowered tensor takes before it counts as a running sum.
constexpr int kMaxShortAdditions = 3;

}  // namespace dropcast
