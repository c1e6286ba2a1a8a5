// Keeps running sums from losing their small terms. In bf16, 256 + 1 is 256.
#pragma once

#include "dispatcher/call.h"

namespace dropcast {

// How many additions in a row a result will have behind it. `terms` counts the tensor arguments,
// and `longest` is the most additions behind any of them.
inline int additions_after(const Policy& policy, int terms, int longest) {
  if (!policy.has(kAdds) && !policy.has(kScales)) return 0;
  if (terms < 2) return longest;
  return policy.has(kAdds) ? longest + 1 : 0;
}
int additions_after(const Call& call);

// Widens a lowered tensor that is being added to once too often, or that 16 bits will not do for.
void widen_accumulators(Call& call);

// Positions, offsets or place values beside 16-bit values: the integers would be rounded. The job's
// own 16 bits are only kept from adding them.
bool rounds_integers(const Call& call);

}  // namespace dropcast
