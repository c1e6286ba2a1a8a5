// Runs one call by its rule, and again in full precision if a kernel refuses its dtypes.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

void cast_and_run(Call& call);

// Whether a dtype can be cast here, or can make the call fail.
bool dtypes_matter(const Call& call);

}  // namespace dropcast
