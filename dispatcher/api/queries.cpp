#include "dispatcher/api/queries.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <fmt/format.h>

#include <array>
#include <map>
#include <stdexcept>
#include <vector>

#include "dispatcher/launch/launch.h"
#include "dispatcher/launch/replay.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/plan/skip_reasons.h"
#include "dispatcher/report/report.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/patches.h"
#include "kernels/runtime/compiler.h"
#include "kernels/runtime/driver.h"
#include "policies/explanation.h"
#include "policies/text.h"

namespace dropcast {
namespace {

// Rows are gathered here first: a Json object would search all its keys for each new one.
using Rows = std::map<std::string, Json>;

Json object_of(const Rows& rows) {
  return Json::object_t(rows.begin(), rows.end());
}

Json state_json() {
  sync_thread();
  const Mode mode = thread_mode();
  const bool stays_fp32 = mode.waits_to_be_asked() && !mode.has_lowered_outputs();
  const std::string_view dtype =
      mode.is_fp8() ? "fp8" : name_of(stays_fp32 ? Dtype::Float : mode.dtype());
  return {{"dtype", mode.is_on() && !mode.is_cast_disabled() ? Json(dtype) : Json()},
          {"outputs", mode.has_lowered_outputs() ? "lowered" : "fp32"}};
}

// What is sure to keep this thread's layers from being lowered, and what has done so until now.
Json obstacles_json() {
  sync_thread();
  const Mode mode = thread_mode();
  const bool needs_gpu = mode.is_on() && !mode.serves(c10::kCPU);
  const std::string_view no_gpu = needs_gpu ? why_there_is_no_gpu() : "";
  return {{"no_gpu", no_gpu},
          {"no_bf16", mode.waits_to_be_asked() && !mode.has_lowered_outputs()},
          {"has_skipped_a_layer", has_skipped_a_layer()},
          {"so_far", why_nothing_was_lowered()}};
}

Json operators_json() {
  auto& dispatcher = c10::Dispatcher::singleton();
  Rows rows;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op) continue;
    const Plan plan(op->schema(), user_rules());
    rows[c10::toString(name)] = {{"rule", name_of(plan.policy.rule)},
                                 {"reason", plan.policy.reason},
                                 {"tensor_arguments", plan.tensors.size()}};
  }
  return object_of(rows);
}

Json patches_json() {
  constexpr std::array kStates{"unused", "applied", "missing"};  // in the order of PatchState
  Json rows;
  for (const internals::PatchRow& row : internals::patch_table::kRows) {
    const auto state = static_cast<size_t>(internals::state_of_patch(rows.size()));
    rows[row.name] = {{"state", kStates.at(state)}, {"symbol", row.symbol}, {"loss", row.loss}};
  }
  return rows;
}

Json nvrtc_json() {
  try {
    return runtime::nvrtc_release();
  } catch (const std::runtime_error&) {
    return {};
  }
}

Json driver_json() {
  int version = 0;
  if (runtime::driver().version(&version) != 0) return {};
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

Json health_json() {
  lazy::Health fusion = lazy::health();
  std::vector<std::string> kernel_problems;
  for (const c10::Device gpu : visible_gpus()) {
    std::string problem = problem_on(gpu);
    if (!problem.empty()) kernel_problems.push_back(std::move(problem));
  }
  return {
      {"driver", driver_json()},
      {"nvrtc", nvrtc_json()},
      {"why_replay_is_off", visible_gpus().empty() ? "there is no GPU" : replay::why_off_on_gpus()},
      {"kernel_problems", kernel_problems},
      {"fusion_problems", fusion.problems},
      {"why_fusion_is_off", fusion.why_off},
      {"cache_folder", fusion.cache_folder},
      {"cache_problem", fusion.cache_problem}};
}

std::string with_overload(const c10::OperatorName& name) {
  return name.name + '.' + (name.overload_name.empty() ? "default" : name.overload_name);
}

// The two arguments whose dtypes alone decide the call's, if there are such.
std::vector<std::string> deciding_arguments(const Plan& plan, const c10::FunctionSchema& schema) {
  if (plan.writes) return {};
  std::vector<std::string> names;
  for (const Slot& slot : plan.tensors) names.push_back(schema.arguments()[slot.index].name());
  return deciding_among(plan.policy, names);
}

Json explanation_row(const Policy& policy, Recipe recipe, bool writes,
                     const std::vector<std::string>& deciding) {
  return {{"rule", name_of(policy.rule)},
          {"reason", policy.reason},
          {"arguments", deciding},
          {"promotion", deciding.empty() ? Json() : promotion_json(policy)},
          {"conditions", conditions_of(policy, recipe, writes)}};
}

Json explanation_json(std::string_view spelling) {
  const std::string wanted = canonical_operator(spelling);
  auto& dispatcher = c10::Dispatcher::singleton();
  Rows rows;
  std::vector<std::string> others;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && (folded(name.name) == wanted || folded(with_overload(name)) == wanted)) {
      const Plan plan(op->schema(), user_rules());
      rows[with_overload(name)] = explanation_row(plan.policy, plan.recipe, plan.writes,
                                                  deciding_arguments(plan, op->schema()));
    }
    others.push_back(wanted.find('.') == std::string::npos ? name.name : with_overload(name));
  }
  const OperatorId id = OperatorId::parse(wanted, "");
  if (rows.empty() && id.space == "aten") {
    throw std::invalid_argument(fmt::format("operator {} is not valid{}",
                                            json_string(spelling.substr(0, kLongestQuote)),
                                            spelling_hint(wanted, others)));
  }
  // A third party's operator exists only in a job that has loaded it, so its name alone decides.
  if (rows.empty()) {
    rows[wanted] = explanation_row(policy_for(id, user_rules()), user_rules().recipe_for(id),
                                   /*writes=*/false, {});
  }
  return object_of(rows);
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
  if (topic.starts_with(kExplain))
    return json_text(explanation_json(topic.substr(kExplain.size())));
  if (topic == "groups") return json_text(groups_json());
  if (topic == "report") return json_text(current_report());
  if (topic == "state") return json_text(state_json());
  if (topic == "operators") return json_text(operators_json());
  if (topic == "patches") return json_text(patches_json());
  if (topic == "obstacles") return json_text(obstacles_json());
  if (topic == "health") return json_text(health_json());
  throw std::invalid_argument(fmt::format(
      "unknown topic {}. Valid topics: report, state, operators, groups, patches, health, "
      "obstacles, explain OPERATOR",
      json_string(topic)));
}

}  // namespace dropcast
