#include "policies/explanation.h"

#include <array>

#include "policies/operator_groups.h"
#include "policies/promotion.h"

namespace dropcast {
namespace {

constexpr std::array kInputDtypes{Dtype::Half, Dtype::BFloat16, Dtype::Float, Dtype::Double};

// For a layer, the first is its input's and the second its weight's.
std::string_view computed_in(Rule rule, Dtype first, Dtype second) {
  DtypeSet both;
  both.add(first);
  both.add(second);
  if (rule == Rule::fp32) return name_of(widened(both.promoted()));
  if (rule == Rule::promote || both.has(Dtype::Double)) return name_of(both.promoted());
  return is_16bit(second) ? name_of(second) : "lowered";
}

}  // namespace

Json promotion_json(const Policy& policy) {
  if (policy.rule == Rule::keep) return nullptr;
  Json table;
  for (const Dtype first : kInputDtypes) {
    for (const Dtype second : kInputDtypes) {
      // Its parameters follow the input.
      const bool follows_input = policy.form == Form::normalization && second != Dtype::Double;
      table[name_of(first)][name_of(second)] =
          computed_in(policy.rule, first, follows_input ? first : second);
    }
  }
  return table;
}

Json groups_json() {
  Json groups;
  for (const OperatorGroup& group : operator_groups()) {
    groups.push_back({{"rule", name_of(group.policy.rule)},
                      {"reason", group.policy.reason},
                      {"names", group.names}});
  }
  return {{"groups", groups}};
}

}  // namespace dropcast
