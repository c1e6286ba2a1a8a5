// Facts about the library, as JSON, for `dropcast doctor`, the Python API and the tests.
#pragma once

#include <string>
#include <string_view>

#include "policies/settings/user_rules.h"

namespace dropcast {

// Throws std::invalid_argument if a rule names an aten operator that does not exist.
void check_operator_names(const UserRules& rules);

// Throws std::invalid_argument on an unknown topic.
std::string answer_query(std::string_view topic);

}  // namespace dropcast
