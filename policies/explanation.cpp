#include "policies/explanation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

#include "policies/operator_groups.h"
#include "policies/promotion.h"
#include "policies/text.h"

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
  return is_short(second) ? name_of(second) : "lowered";
}

}  // namespace

std::string promotion_json(const Policy& policy) {
  if (policy.rule == Rule::keep) return "null";
  std::vector<std::string> rows;
  for (const Dtype first : kInputDtypes) {
    std::vector<std::string> cells;
    cells.reserve(kInputDtypes.size());
    for (const Dtype second : kInputDtypes) {
      // Its parameters follow the input.
      const bool follows_input = policy.form == Form::normalization && second != Dtype::Double;
      cells.push_back(fmt::format(R"("{}": "{}")", name_of(second),
                                  computed_in(policy.rule, first, follows_input ? first : second)));
    }
    rows.push_back(fmt::format(R"("{}": {{{}}})", name_of(first), fmt::join(cells, ", ")));
  }
  return fmt::format("{{{}}}", fmt::join(rows, ", "));
}

std::string groups_json() {
  std::vector<std::string> groups;
  for (const OperatorGroup& group : operator_groups()) {
    groups.push_back(fmt::format(R"({{"rule": "{}", "reason": {}, "names": {}}})",
                                 name_of(group.policy.rule), json_string(group.policy.reason),
                                 json_string(group.names)));
  }
  return fmt::format(R"({{"groups": [{}]}})", fmt::join(groups, ", "));
}

}  // namespace dropcast
