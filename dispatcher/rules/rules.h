// The four rules. Each casts the call's arguments, runs it, and marks its results.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

void apply_lower(Call& call);
void apply_fp32(Call& call);
void apply_promote(Call& call);
void apply_keep(Call& call);

bool names_its_dtype(const Call& call);
// Whether the fp32 rule widens this call's 16-bit arguments.
bool fp32_rule_widens(Call& call);

// Runs the call with no 16-bit argument at all: the second try, after a kernel has refused.
void apply_widest(Call& call);

}  // namespace dropcast
