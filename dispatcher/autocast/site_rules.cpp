#include "dispatcher/autocast/site_rules.h"

#include <algorithm>
#include <bit>

#include "dispatcher/autocast/apply.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/python_frames.h"
#include "dispatcher/torch/stack_fingerprint.h"
#include "dispatcher/torch/tracing.h"

namespace dropcast {
namespace {

const LineRule* search_frames(const UserRules& rules) {
  const LineRule* found = nullptr;
  internals::visit_python_frames([&](const internals::SourceFile& file, auto line) {
    found = rules.find(file.path, line);
    return found != nullptr;
  });
  return found;
}

// The search takes Python's lock and compares paths, so each thread remembers its answers. A call
// whose dtypes do not matter only shows that a rule has met a call.
const LineRule* rule_of_this_line(bool may_matter) {
  constexpr unsigned kStackBits = 12;
  const UserRules& rules = user_rules();
  const auto is_worth_a_look = [&](const LineRule& rule) { return may_matter || rule.is_unused(); };
  if (std::ranges::none_of(rules.by_line(), is_worth_a_look)) return nullptr;
  const std::optional<uint64_t> stack = internals::stack_fingerprint();
  if (!stack) return search_frames(rules);
  std::vector<ThreadState::KnownStack>& known = this_thread().known_stacks;
  known.resize(size_t{1} << kStackBits);
  ThreadState::KnownStack& entry = known[*stack >> (64 - kStackBits)];
  const uint64_t fingerprint = *stack ^ std::bit_cast<uintptr_t>(&rules);
  if (entry.fingerprint != fingerprint) entry = {fingerprint, search_frames(rules)};
  return entry.rule;
}

}  // namespace

bool is_at_ruled_site(const Plan& plan, bool has_16bit, c10::DeviceType device) {
  return (has_16bit && is_in_fp32_module(device)) ||
         rule_of_this_line(has_16bit || plan.layer_form || plan.policy.has(kRounds)) != nullptr;
}

void apply_site_rules(Call& call) {
  // A backward formula follows its forward pass.
  if (call.plan().built_in_rule == Rule::keep || call.context().phase == Phase::backward) return;
  const bool may_matter =
      call.plan().layer_form || call.plan().policy.has(kRounds) || dtypes_matter(call);
  const LineRule* const found = rule_of_this_line(may_matter);
  // A compiled graph serves many callers.
  if (found != nullptr && !internals::is_running_fake_tensors() && !is_in_compiled_node()) {
    found->note_call();
    call.note_rule_of_line(*found);
    // Unlike `lower`, a recipe lowers no product that would have stayed fp32.
    const bool keeps_plan =
        found->recipe != Recipe::automatic && call.plan().layer_form == Form::product;
    if (may_matter && !keeps_plan) call.use_plan(plan_for(call.op(), found->rule));
  } else if (call.dtypes().has_16bit() && is_in_fp32_module(call.device())) {
    call.use_plan(plan_for(call.op(), Rule::fp32));
  }
}

}  // namespace dropcast
