// Keeps running sums from losing their small terms. In bf16, 256 + 1 is 256.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// How many additions in a row the result will have behind it.
int additions_after(const Call& call);

// Widens a lowered tensor that is being added to once too often, or that 16 bits will not do for.
void widen_accumulators(Call& call);

// Positions, offsets or place values beside 16-bit values: the integers would be rounded. The job's
// own 16 bits are only kept from adding them.
bool rounds_integers(const Call& call);

}  // namespace dropcast
