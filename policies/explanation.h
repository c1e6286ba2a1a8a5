// The rules in words and tables, for `dropcast explain` and the operator reference.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "policies/fp8.h"
#include "policies/json.h"
#include "policies/policy.h"

namespace dropcast {

// Of the names of an operator's tensor arguments, the two whose dtypes decide the call's. Empty if
// there is only one, or if more than dtypes has a say.
std::vector<std::string> deciding_among(const Policy& policy,
                                        const std::vector<std::string>& names);

// For each pair of their dtypes, the dtype in which an operator with this policy computes.
Json promotion_json(const Policy& policy);

// Sentences on what else decides the dtypes that a call gets.
std::vector<std::string_view> conditions_of(const Policy& policy, Recipe recipe, bool writes);

// The built-in groups of operators.
Json groups_json();

}  // namespace dropcast
