// Applies the bounds of policies/growth.h to a call.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether the call could give values that are too large or small for `dtype`.
bool may_leave_range(const Call& call, Dtype dtype);

// The fewest additions that its result in `dtype` must be marked with.
int additions_to_cover(const Call& call, Dtype dtype);

// After a write in fp16: what a view may now hold, the tensor that it is part of may hold too.
void pass_growth_to_bases(const Call& call);

}  // namespace dropcast
