// Keeps running sums from losing their small terms. In bf16, 256 + 1 is 256.
#pragma once

#include "dispatcher/call.h"

namespace dropcast {

// How many additions in a row the call's result will have behind it.
int additions_after(const Call& call);

// Widens a lowered tensor that is being added to once too often, and a parameter that was made
// from a lowered tensor.
void widen_accumulators(Call& call);

// Positions or grid offsets added to 16-bit values: the integers would be rounded.
bool adds_integers(const Call& call);

}  // namespace dropcast
