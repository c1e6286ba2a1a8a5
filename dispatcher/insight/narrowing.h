// `t.to(x.dtype)` with a lowered x rounds the job's own data, where in fp32 it did nothing.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast::check {

// Before the call runs. Now and then, notes what it will lose.
void watch_narrowing(Call& call);

}  // namespace dropcast::check
