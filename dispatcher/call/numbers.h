// The numbers in a call: the factors of a product, or -1e9 as a mask value.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

bool is_one(const c10::IValue& factor);
bool is_zero(const c10::IValue& factor);

// Moves the numbers that a 16-bit result will store into its range, where PyTorch would raise.
void fit_stored_numbers(Call& call, Dtype dtype);

}  // namespace dropcast
