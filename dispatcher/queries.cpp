#include "dispatcher/queries.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>

#include <stdexcept>

#include "dispatcher/plan.h"
#include "dispatcher/report.h"
#include "dispatcher/threads.h"
#include "policies/text.h"

namespace dropcast {
namespace {

std::string state_json() {
  sync_thread();
  const Setting setting = thread_setting();
  if (!setting.is_on() || setting.is_fenced()) return R"({"dtype": null})";
  return fmt::format(R"({{"dtype": "{}"}})", setting.dtype() == Dtype::Half ? "fp16" : "bf16");
}

std::string operators_json() {
  auto& dispatcher = c10::Dispatcher::singleton();
  std::string rows;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op) continue;
    const Plan plan(op->schema());
    rows += fmt::format(R"({}{}: {{"rule": "{}", "reason": {}, "tensor_arguments": {}}})",
                        rows.empty() ? "" : ",\n", json_string(c10::toString(name)),
                        name_of(plan.policy.rule), json_string(plan.policy.reason),
                        plan.tensors.size());
  }
  return '{' + rows + '}';
}

}  // namespace

std::string answer_query(std::string_view topic) {
  if (topic == "report") return report_json();
  if (topic == "state") return state_json();
  if (topic == "operators") return operators_json();
  throw std::invalid_argument(
      fmt::format("unknown topic {}. Valid topics: report, state, operators", json_string(topic)));
}

}  // namespace dropcast
