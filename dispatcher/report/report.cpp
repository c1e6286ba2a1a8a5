#include "dispatcher/report/report.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "dispatcher/launch/cast_spans.h"
#include "dispatcher/launch/early_reads.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/lowering.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/precision/fp8_choice.h"
#include "dispatcher/precision/layer_record.h"
#include "dispatcher/precision/scaled_node.h"
#include "dispatcher/precision/unscale.h"
#include "dispatcher/report/check.h"
#include "dispatcher/report/findings.h"
#include "dispatcher/report/flops.h"
#include "dispatcher/report/report_file.h"
#include "dispatcher/state/options.h"
#include "dispatcher/torch/direct_pass.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast {
namespace {

constexpr int kFormat = 1;
constexpr size_t kMostFlushLines = 10;

struct OperatorCalls {
  int64_t lowered = 0;
  int64_t widened = 0;
  int64_t promoted = 0;
  int64_t kept = 0;
  int64_t retried = 0;
};

// An operator has a plan for each overload, and for each rule that its lines have.
std::map<std::string, OperatorCalls> calls_by_operator() {
  std::map<std::string, OperatorCalls> rows;
  for_each_plan([&](const Plan& plan) {
    const Counts& counts = plan.counts;
    if (counts.lowered + counts.widened + counts.promoted + counts.kept == 0) return;
    OperatorCalls& calls = rows[plan.name];
    calls.lowered += counts.lowered;
    calls.widened += counts.widened;
    calls.promoted += counts.promoted;
    calls.kept += counts.kept;
    calls.retried += counts.retried;
  });
  return rows;
}

// With no fraction where it has none, so that readers get an integer.
Json number_json(double value) {
  return value == std::floor(value) && value < 0x1p63 ? Json(static_cast<int64_t>(value))
                                                      : Json(value);
}

Json site_json(const Site& site, Paths paths, const Json& facts) {
  Json row{{"operator", site.operator_name}, {"file", nullptr}, {"line", nullptr}};
  if (site.line.file != nullptr) {
    row["file"] = paths == Paths::whole ? std::string(site.line.path()) : site.line.short_path();
    row["line"] = site.line.number;
  }
  if (!site.module.empty()) row["module"] = site.module;
  row.update(facts);
  return row;
}

// The lines with the highest counts come first. Each has its count under `key`.
Json counted_sites_json(int64_t SiteFacts::*count, const char* key, Paths paths,
                        size_t most = SIZE_MAX) {
  const auto weight = [&](const SiteFacts& facts) { return static_cast<double>(facts.*count); };
  Json rows = Json::array();
  for (const SiteFacts& facts : lines_by(count, weight)) {
    if (rows.size() == most) break;
    rows.push_back(site_json(*facts.site, paths, {{key, facts.*count}}));
  }
  return rows;
}

Json non_finite_json(const check::NonFinite& found, Paths paths) {
  return site_json(*found.event.site, paths,
                   {{"dtype", name_of(found.event.dtype)},
                    {"arose_here", found.arose_here},
                    {"does_harm", found.does_harm},
                    {"in_backward", found.event.node.has_value()},
                    {"is_layer", found.event.is_layer}});
}

Json check_json(Paths paths) {
  const check::Findings findings = check::findings();
  Json lines = Json::array();
  for (const SiteFacts& facts : findings.worst) {
    lines.push_back(
        site_json(*facts.site, paths, {{"error", facts.worst_error}, {"samples", facts.samples}}));
  }
  Json layers = Json::array();
  for (const check::Layer& layer : findings.layers) {
    layers.push_back({{"rule", layer.rule}, {"error", layer.error}});
  }
  return {
      {"samples", findings.samples},
      {"lines", lines},
      {"layers", layers},
      {"non_finite", findings.non_finite ? non_finite_json(*findings.non_finite, paths) : Json()},
      {"hidden_error", findings.hidden_error ? Json(*findings.hidden_error) : Json()},
      {"rule", findings.rule.empty() ? Json() : Json(findings.rule)}};
}

Json fusion_json(Paths paths) {
  const lazy::Statistics fusion = lazy::statistics();
  Json reasons;
  for (size_t i = 0; i < fusion.flushes.size(); ++i) {
    reasons[lazy::kFlushNames.at(i)] = fusion.flushes.at(i);
  }
  return {
      {"operators", fusion.operators},
      {"windows", fusion.windows},
      {"schedules", fusion.schedules},
      {"launches", fusion.launches},
      {"compiles", fusion.compiled},
      {"compile_seconds", fusion.compile_seconds},
      {"loaded_from_cache", fusion.loaded},
      {"flush_reasons", reasons},
      {"flush_lines", counted_sites_json(&SiteFacts::flushes, "windows", paths, kMostFlushLines)}};
}

Json replay_json(Paths paths) {
  const replay::Counts counts = replay::counts();
  const auto lines = [&](int64_t SiteFacts::*count) {
    return counted_sites_json(count, "segments", paths, kMostFlushLines);
  };
  return {{"matched_calls", counts.matched},
          {"unmatched_calls", counts.unmatched},
          {"segments", counts.segments},
          {"graph_launches", counts.graph_launches},
          {"updated_nodes", counts.updated},
          {"direct_passes", internals::direct_passes()},
          {"early_reads", early_reads::count()},
          {"end_lines", lines(&SiteFacts::ended_segments)},
          {"miss_lines", lines(&SiteFacts::missed_segments)}};
}

Json guard_json(Paths paths) {
  Json rows = Json::array();
  for (const auto& [move, count] : precision::moved_layers()) {
    rows.push_back(site_json(*move.site, paths,
                             {{"layers", count},
                              {"to", kRungNames.at(static_cast<size_t>(move.rung))},
                              {"reason", kReasonNames.at(static_cast<size_t>(move.reason))},
                              {"share", move.share},
                              {"rule", layer_target_for(*move.site) + "=lower"}}));
  }
  return rows;
}

Json flops_json() {
  const FlopTotals flops = flop_totals();
  return {{"all", number_json(flops.wide + flops.in_16_bits + flops.in_fp8)},
          {"in_16_bits", number_json(flops.in_16_bits + flops.in_fp8)},
          {"in_fp8", number_json(flops.in_fp8)}};
}

}  // namespace

Json current_report(Paths paths) {
  Json operators = Json::object();
  int64_t lowered_calls = 0;
  int64_t retried_calls = 0;
  for (const auto& [name, calls] : calls_by_operator()) {
    operators[name] = {{"lowered", calls.lowered},
                       {"widened", calls.widened},
                       {"promoted", calls.promoted},
                       {"kept", calls.kept}};
    lowered_calls += calls.lowered;
    retried_calls += calls.retried;
  }
  const std::optional<double> scale = scaling::reported_scale();
  Json moved = Json::array();
  for (const auto& [site, error] : precision::layers_moved_to_bf16()) {
    moved.push_back(site_json(*site, paths, {{"error", error}, {"rule", bf16_rule_for(*site)}}));
  }
  const weight_cache::Statistics cache = weight_cache::statistics();
  return {
      {"format", kFormat},
      {"pid", getpid()},
      {"rank", process_rank()},
      {"lowered_calls", lowered_calls},
      {"retried_calls", retried_calls},
      {"operators", operators},
      {"matrix_flops", flops_json()},
      {"repairs", counted_sites_json(&SiteFacts::repairs, "calls", paths)},
      {"unused_rules", user_rules().unused()},
      {"cache", {{"hits", cache.hits}, {"recasts", cache.recasts}, {"bytes", cache.bytes}}},
      {"cast_kernel_launches", cuda_kernel_launches()},
      {"fused_kernel_calls", fused_kernel_calls()},
      {"fusion", fusion_json(paths)},
      {"replay", replay_json(paths)},
      {"layout", {{"relaid", channels_last_count()}}},
      {"loss_scale",
       {{"scale", scale ? number_json(*scale) : Json()},
        {"kernel_launches", unscale_kernel_launches()}}},
      {"moved_by_guard", guard_json(paths)},
      {"moved_from_fp8", moved},
      {"check", check::has_been_on() ? check_json(paths) : Json()},
  };
}

}  // namespace dropcast
