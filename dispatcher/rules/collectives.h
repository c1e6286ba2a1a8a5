// Ranks must agree on the bytes that they exchange, yet one may hold a lowered tensor where another
// has an fp32 buffer, or a 16-bit one made with `dtype=x.dtype`. So 16 bits travel as fp32.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

void run_collective(Call& call);

}  // namespace dropcast
