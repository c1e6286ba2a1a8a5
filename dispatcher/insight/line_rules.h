// The user's rules for source files and lines.
#pragma once

#include "dispatcher/call.h"

namespace dropcast {

// Gives the call another plan if a rule names one of the frames that it comes from.
// `may_matter` is false if no rule could change what the call does.
void apply_line_rules(Call& call, bool may_matter);

// A rule that never applied probably has a wrong path or line.
void tell_of_unused_line_rules();

}  // namespace dropcast
