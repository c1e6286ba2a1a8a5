#include "policies/lookup.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "policies/operator_groups.h"
#include "policies/text.h"

namespace dropcast {
namespace {

constexpr Policy kUnlistedAten{Rule::promote, Form::plain, 0, "exact in any dtype, but needs one"};
constexpr Policy kThirdParty{Rule::keep, Form::plain, 0, "third party: knows its own dtypes"};

constexpr auto kRoles = std::to_array<std::pair<Role, std::string_view>>({
    {Role::weight, "weight mat2 w_ih w_hh params qkv_weight proj_weight"},
    {Role::bias, "bias b_ih b_hh qkv_bias proj_bias"},
    {Role::mask, "attn_mask attn_bias mask"},
    {Role::statistic, "running_mean running_var"},
    {Role::exempt, "state_steps lr grad_scale found_inf scalars"},
});

bool matches(std::string_view pattern, std::string_view name) {
  const bool open_start = pattern.starts_with('*');
  const bool open_end = pattern.ends_with('*');
  if (open_start) pattern.remove_prefix(1);
  if (open_end) pattern.remove_suffix(1);
  if (open_start && open_end) return name.find(pattern) != std::string_view::npos;
  return open_start ? name.ends_with(pattern) : name.starts_with(pattern);
}

bool lists(std::string_view names, std::string_view name) {
  const std::vector<std::string_view> listed = split(names, ' ');
  return std::find(listed.begin(), listed.end(), name) != listed.end();
}

class Index {
 public:
  Index() {
    for (const OperatorGroup& group : operator_groups()) {
      for (const std::string_view name : split(group.names, ' ')) {
        if (name.find('*') == std::string_view::npos) {
          exact_.emplace(name, &group.policy);
        } else {
          patterns_.emplace_back(name, &group.policy);
        }
      }
    }
  }

  const Policy* find(const OperatorId& id) const {
    const bool aten = id.space == "aten";
    const std::string name =
        aten ? std::string(id.family()) : fmt::format("{}::{}", id.space, id.family());
    const std::string with_overload = fmt::format("{}.{}", name, id.overload);
    if (const Policy* policy = search(with_overload, aten, true)) return policy;
    return search(name, aten, false);
  }

 private:
  const Policy* search(std::string_view name, bool aten, bool with_overload) const {
    if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
    for (const auto& [pattern, policy] : patterns_) {
      const bool for_aten = pattern.find("::") == std::string_view::npos;
      const bool for_overload = pattern.find('.') != std::string_view::npos;
      if (for_aten == aten && for_overload == with_overload && matches(pattern, name)) {
        return policy;
      }
    }
    return nullptr;
  }

  std::unordered_map<std::string_view, const Policy*> exact_;
  std::vector<std::pair<std::string_view, const Policy*>> patterns_;
};

}  // namespace

Policy built_in_policy(const OperatorId& id) {
  static const auto* const index = new Index;  // operators still run while statics are destroyed
  const Policy* const listed = index->find(id);
  if (id.space != "aten") return listed != nullptr ? *listed : kThirdParty;
  Policy policy = listed != nullptr ? *listed : kUnlistedAten;
  for (const OwnLayer& own : own_layers()) {
    if (own.name == id.name && own.overload == id.overload) policy.layer = own.layer;
  }
  return policy;
}

bool is_routine_in_backward(const OperatorId& id) {
  return id.space == "aten" && lists(routine_backward_operators(), id.family());
}

Policy overridden(const Policy& built_in, Rule rule) {
  Policy policy{rule, Form::plain, built_in.traits, kUsersReason};
  // These forms are about the arguments' layout, not about whether to cast.
  const bool structural = built_in.form == Form::per_index || built_in.form == Form::normalization;
  if (structural && rule == built_in.rule) policy.form = built_in.form;
  // A layer that is lowered anyway only loses its guard.
  if (rule == Rule::lower && built_in.rule == rule && built_in.form != Form::product) {
    policy.form = built_in.form;
    policy.layer = built_in.layer;
  }
  return policy;
}

Role role_of(std::string_view argument_name) {
  for (const auto& [role, names] : kRoles) {
    if (lists(names, argument_name)) return role;
  }
  return Role::data;
}

bool collective_writes(const OperatorId& id, std::string_view argument_name) {
  return argument_name.starts_with("output") || (argument_name == "tensors" && id.name != "send");
}

}  // namespace dropcast
