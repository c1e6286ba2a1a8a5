// The numbers in a call: -1e9 as a mask value, an epsilon, the zero that starts a sum.
#pragma once

#include "dispatcher/call/call.h"
#include "policies/elementwise.h"

namespace dropcast {

c10::SmallVector<Number, 4> numbers_in(const Call& call);

bool is_one(const c10::IValue& factor);
bool is_zero(const c10::IValue& factor);

// Whether a number in the call could not do its work in `dtype`.
bool has_misfit_number(const Call& call, Dtype dtype);

// For arange and linspace: whether neighbouring values would be equal in `dtype`.
bool range_collapses(const Call& call, Dtype dtype);

// For a result that must stay in `dtype`: moves the numbers that it will store into range. A job's
// own 16-bit tensor is only saved from overflow, where PyTorch would raise.
void fit_stored_numbers(Call& call, Dtype dtype);

}  // namespace dropcast
