// Finds an operator's policy, and an argument's role, in the tables.
#pragma once

#include <string_view>

#include "policies/policy.h"

namespace dropcast {

// For an operator that no table lists, but whose schema says that it may return a view.
constexpr Policy kUnlistedView{Rule::keep, Form::plain, 0, "may share its input's memory"};

Policy built_in_policy(const OperatorId& id);

constexpr std::string_view kUsersReason = "set by DROPCAST_RULES";

// The policy that results when a user asks for `rule`.
Policy overridden(const Policy& built_in, Rule rule);

bool is_routine_in_backward(const OperatorId& id);

Role role_of(std::string_view argument_name);

// Whether a collective writes to this argument: c10d's schemas do not say.
bool collective_writes(const OperatorId& id, std::string_view argument_name);

}  // namespace dropcast
