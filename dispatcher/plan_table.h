// One plan for each operator, made at its first call.
#pragma once

#include <functional>

#include "dispatcher/plan.h"

namespace c10 {
class OperatorHandle;
}

namespace dropcast {

// Takes no lock once the plan exists. Plans are never freed.
const Plan& plan_for(const c10::OperatorHandle& op, std::optional<Rule> of_line = std::nullopt);

// For an operator that is being deregistered: another may come to have its address.
void forget_plan(const c10::OperatorHandle& op);

void for_each_plan(const std::function<void(const Plan&)>& visit);

}  // namespace dropcast
