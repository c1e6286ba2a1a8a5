#include "policies/explanation.h"

#include <algorithm>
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

std::string_view condition_of_layer(const Policy& policy) {
  switch (policy.form) {
    case Form::product:
      return "Only a model's product is lowered, such as a wide one with a trainable parameter or "
             "a layer's result. Any other gets the widest dtype of its inputs.";
    case Form::convolution:
      return "A fixed image filter stays fp32: one with no bias, no gradient and few channels.";
    case Form::attention:
      return "Inputs that the job has made 16-bit keep that dtype.";
    default:
      return policy.layer == LayerKind::addmm
                 ? "Unless it is a linear layer, it is lowered only where aten::mm would be."
                 : "";
  }
}

}  // namespace

std::vector<std::string> deciding_among(const Policy& policy,
                                        const std::vector<std::string>& names) {
  const bool is_by_dtypes = policy.form == Form::plain || policy.form == Form::convolution ||
                            policy.form == Form::normalization;
  if (policy.rule == Rule::keep || !is_by_dtypes || names.empty()) return {};
  const auto has = [&](std::string_view name) { return std::ranges::count(names, name) > 0; };
  const std::string first = has("self") ? "self" : "input";
  if (has(first) && has("weight")) return {first, "weight"};
  if (policy.rule == Rule::lower) return {};
  if (names == std::vector<std::string>{"tensors"}) return {"one tensor", "another"};
  for (const char* const second : {"other", "target", "end"}) {
    if (has(first) && has(second)) return {first, second};
  }
  return {};
}

std::vector<std::string_view> conditions_of(const Policy& policy, Recipe recipe, bool writes) {
  if (policy.rule == Rule::keep) return {};
  if (writes) return {"The tensor that it writes to decides the result's dtype."};
  std::vector<std::string_view> conditions{
      policy.rule == Rule::lower ? condition_of_layer(policy) : "",
      recipe == Recipe::fp8 ? "Your rule has it multiply in FP8, where its sizes allow." : ""};
  std::erase(conditions, "");
  return conditions;
}

Json promotion_json(const Policy& policy) {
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
