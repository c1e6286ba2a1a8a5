// Whether a number that a job wrote for fp32 still does its work in a 16-bit dtype.
#pragma once

#include "policies/promotion.h"

namespace dropcast {

// A finite value beyond the dtype's range, such as -1e9 in fp16 or fp32's minimum in bf16.
bool overflows(double value, Dtype short_dtype);

// For a tensor whose dtype cannot change: the closest value that is finite there.
double saturated(double value, Dtype short_dtype);

}  // namespace dropcast
