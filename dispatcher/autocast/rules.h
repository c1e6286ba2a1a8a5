// The rules that cast. Each casts the call's arguments, and runs it.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

void apply_lower(Call& call);
void apply_fp32(Call& call);
void apply_promote(Call& call);

// Where the job has asked for 16 bits, it gets the dtypes that torch.autocast gives. That knows a
// third party's operators, and leaves some in 16 bits that a half model or apex gets in fp32.
bool is_left_to_autocast(Call& call);

bool names_its_dtype(const Call& call);

// Whether the fp32 rule widens this call's 16-bit arguments.
bool fp32_rule_widens(Call& call);

// Runs the call with no 16-bit argument at all: the second try, after a kernel has refused.
void apply_widest(Call& call);

}  // namespace dropcast
