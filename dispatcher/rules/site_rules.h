// The user's rules for source files and lines.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Gives the call another plan if a rule names one of the frames that it comes from.
void apply_site_rules(Call& call);

// A rule that never applied probably has a wrong path or line.
void tell_of_unused_site_rules();

}  // namespace dropcast
