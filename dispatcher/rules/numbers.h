// The numbers in a call: -1e9 as a mask value, an epsilon, the zero that starts a sum.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

bool is_one(const c10::IValue& factor);
bool is_zero(const c10::IValue& factor);

// Whether a number in the call could not do its work in `dtype`.
bool has_misfit_number(const Call& call, Dtype dtype);

// Whether the call could give values that are too large or small for `dtype`.
bool may_leave_range(const Call& call, Dtype dtype);

// The fewest additions that its result in `dtype` must be marked with. See policies/growth.h.
int additions_to_cover(const Call& call, Dtype dtype);

// For arange and linspace: whether neighbouring values would be equal in `dtype`.
bool range_collapses(const Call& call, Dtype dtype);

// For a result that must stay in `dtype`: moves the numbers that it will store into range. A job's
// own 16-bit tensor is only saved from overflow, where PyTorch would raise.
void fit_stored_numbers(Call& call, Dtype dtype);

}  // namespace dropcast
