// The rules in words and tables, for `dropcast explain` and the operator reference.
#pragma once

#include "policies/json.h"
#include "policies/policy.h"

namespace dropcast {

// For each pair of input dtypes, the dtype in which an operator with this policy computes.
Json promotion_json(const Policy& policy);

// The built-in groups of operators.
Json groups_json();

}  // namespace dropcast
