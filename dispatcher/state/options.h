// The process's options, and how messages reach the user.
#pragma once

#include <string_view>

#include "policies/settings/options.h"

namespace dropcast {

// Reads the environment. Throws std::invalid_argument on a bad value.
void load_options();

const Options& options();

// The rules in force. Former ones are never freed, since another thread may be reading them.
const UserRules& user_rules();
void put_in_force(UserRules rules);

// One line on stderr.
void tell_user(std::string_view message);

}  // namespace dropcast
