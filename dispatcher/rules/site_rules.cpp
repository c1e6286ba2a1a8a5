#include "dispatcher/rules/site_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "dispatcher/call/plan.h"
#include "dispatcher/internals/python_frames.h"
#include "dispatcher/internals/tracing.h"
#include "dispatcher/rules/apply.h"
#include "dispatcher/state/options.h"
#include "policies/text.h"

namespace dropcast {

void apply_site_rules(Call& call) {
  const bool may_matter = call.plan().layer_form || dtypes_matter(call);
  const UserRules& rules = user_rules();
  const auto is_worth_a_look = [&](const LineRule& rule) {
    return may_matter || !*rule.has_applied;
  };
  if (std::none_of(rules.by_line().begin(), rules.by_line().end(), is_worth_a_look)) return;
  // A backward formula follows its forward pass, and a compiled graph serves many callers.
  if (call.plan().built_in_rule == Rule::keep || call.context().phase == Phase::backward ||
      internals::is_running_fake_tensors()) {
    return;
  }
  const LineRule* found = nullptr;
  internals::visit_python_frames([&](const internals::SourceFile& file, auto line) {
    found = rules.find(file.path, line);
    return found != nullptr;
  });
  if (found == nullptr) return;
  found->has_applied->store(true, std::memory_order_relaxed);
  if (may_matter) call.use_plan(plan_for(call.op(), found->rule));
}

void tell_of_unused_site_rules() {
  for (const LineRule& rule : user_rules().by_line()) {
    if (*rule.has_applied) continue;
    tell_user(fmt::format("the rule for {} met no call to cast. Check its path and line",
                          json_string(rule.as_given)));
  }
}

}  // namespace dropcast
