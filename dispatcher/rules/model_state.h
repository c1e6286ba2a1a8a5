// A model's state is fp32, however it was assigned: 16 bits would swallow its updates.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Before any rule. Widens the lowered arguments that have become state, and those with a widened
// alias.
void widen_state(Call& call);

}  // namespace dropcast
