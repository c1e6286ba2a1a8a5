// The user's rules for source code and for modules.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Quick, for the fast path: whether `apply_site_rules` may have work to do.
bool is_at_ruled_site(const Plan& plan, bool has_16bit, c10::DeviceType device);

// Gives the call another plan if a rule names a frame or a module that it comes from.
void apply_site_rules(Call& call);

}  // namespace dropcast
