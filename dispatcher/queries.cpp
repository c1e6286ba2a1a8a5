#include "dispatcher/queries.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <stdexcept>
#include <vector>

#include "dispatcher/insight/report.h"
#include "dispatcher/plan.h"
#include "dispatcher/settings.h"
#include "dispatcher/threads.h"
#include "policies/explanation.h"
#include "policies/text.h"

namespace dropcast {
namespace {

std::string state_json() {
  sync_thread();
  const Setting setting = thread_setting();
  if (!setting.is_on() || setting.is_fenced()) return R"({"dtype": null})";
  return fmt::format(R"({{"dtype": "{}"}})", name_of(setting.dtype()));
}

std::string operators_json() {
  auto& dispatcher = c10::Dispatcher::singleton();
  std::string rows;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op) continue;
    const Plan plan(op->schema(), user_rules());
    rows += fmt::format(R"({}{}: {{"rule": "{}", "reason": {}, "tensor_arguments": {}}})",
                        rows.empty() ? "" : ",\n", json_string(c10::toString(name)),
                        name_of(plan.policy.rule), json_string(plan.policy.reason),
                        plan.tensors.size());
  }
  return '{' + rows + '}';
}

std::string with_overload(const c10::OperatorName& name) {
  return name.name + '.' + (name.overload_name.empty() ? "default" : name.overload_name);
}

std::string explanation_row(const std::string& name, const Policy& policy) {
  return fmt::format(R"({}: {{"rule": "{}", "reason": {}, "promotion": {}}})", json_string(name),
                     name_of(policy.rule), json_string(policy.reason), promotion_json(policy));
}

std::string explanation_json(std::string_view spelling) {
  const std::string wanted = canonical_operator(spelling);
  auto& dispatcher = c10::Dispatcher::singleton();
  std::set<std::string> rows;
  std::vector<std::string> others;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && (folded(name.name) == wanted || folded(with_overload(name)) == wanted)) {
      rows.insert(explanation_row(with_overload(name), Plan(op->schema(), user_rules()).policy));
    }
    others.push_back(wanted.find('.') == std::string::npos ? name.name : with_overload(name));
  }
  const OperatorId id = OperatorId::parse(wanted, "");
  if (rows.empty() && id.space == "aten") {
    throw std::invalid_argument(
        fmt::format("operator {} is not valid. The nearest valid name is {}",
                    json_string(spelling.substr(0, kLongestQuote)), nearest(wanted, others)));
  }
  // A job would register it.
  if (rows.empty()) rows.insert(explanation_row(wanted, policy_for(id, user_rules())));
  return fmt::format("{{{}}}", fmt::join(rows, ", "));
}

}  // namespace

void check_operator_names(const UserRules& rules) {
  if (!rules.has_operator_rules()) return;
  constexpr std::string_view kAten = "aten::";
  std::vector<std::string> names;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (!name.name.starts_with(kAten)) continue;
    names.push_back(name.name.substr(kAten.size()));
    names.push_back(with_overload(name).substr(kAten.size()));
  }
  rules.check_aten_names(names);
}

std::string answer_query(std::string_view topic) {
  constexpr std::string_view kExplain = "explain ";
  if (topic.starts_with(kExplain)) return explanation_json(topic.substr(kExplain.size()));
  if (topic == "groups") return groups_json();
  if (topic == "report") return json_of(current_report());
  if (topic == "state") return state_json();
  if (topic == "operators") return operators_json();
  throw std::invalid_argument(fmt::format(
      "unknown topic {}. Valid topics: report, state, operators, groups, explain OPERATOR",
      json_string(topic)));
}

}  // namespace dropcast
