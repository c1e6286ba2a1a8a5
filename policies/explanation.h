// The rules in words and tables, for `dropcast explain` and the operator reference.
#pragma once

#include <string>

#include "policies/policy.h"

namespace dropcast {

// JSON: for each pair of input dtypes, the dtype in which an operator with this policy computes.
std::string promotion_json(const Policy& policy);

// JSON: the built-in groups of operators.
std::string groups_json();

}  // namespace dropcast
