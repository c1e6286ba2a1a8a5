#include "dispatcher/report/report.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "dispatcher/launch/cast_spans.h"
#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/lowering.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/precision/unscale.h"
#include "dispatcher/report/report_file.h"
#include "dispatcher/state/options.h"
#include "policies/json.h"

namespace dropcast {
namespace {

constexpr int kFormat = 1;
constexpr size_t kMostFlushLines = 10;

void add_counts(OperatorCalls& calls, const Counts& counts) {
  calls.lowered += counts.lowered;
  calls.widened += counts.widened;
  calls.promoted += counts.promoted;
  calls.kept += counts.kept;
}

// With no fraction where it has none, so that readers get an integer.
Json number_json(double value) {
  return value == std::floor(value) && value < 0x1p63 ? Json(static_cast<int64_t>(value))
                                                      : Json(value);
}

Json site_json(const Site& site, const Json& facts) {
  const bool is_known = site.line.file != nullptr;
  Json row{{"operator", site.operator_name},
           {"file", is_known ? Json(site.line.path()) : Json()},
           {"line", is_known ? Json(site.line.number) : Json()}};
  if (!site.module.empty()) row["module"] = site.module;
  row.update(facts);
  return row;
}

Json non_finite_json(const check::NonFinite& found) {
  return site_json(*found.event.site, {{"dtype", name_of(found.event.dtype)},
                                       {"arose_here", found.arose_here},
                                       {"does_harm", found.does_harm},
                                       {"in_backward", found.event.node.has_value()}});
}

Json check_json(const check::Findings& findings) {
  Json lines = Json::array();
  for (const SiteFacts& facts : findings.worst) {
    lines.push_back(
        site_json(*facts.site, {{"error", facts.worst_error}, {"samples", facts.samples}}));
  }
  Json layers = Json::array();
  for (const check::Layer& layer : findings.layers) {
    layers.push_back({{"rule", layer.rule}, {"error", layer.error}});
  }
  return {{"samples", findings.samples},
          {"lines", lines},
          {"layers", layers},
          {"non_finite", findings.non_finite ? non_finite_json(*findings.non_finite) : Json()},
          {"rule", findings.rule.empty() ? Json() : Json(findings.rule)}};
}

std::vector<SiteFacts> sites_by(int64_t SiteFacts::*count) {
  return lines_by(count, [&](const SiteFacts& facts) { return static_cast<double>(facts.*count); });
}

Json fusion_json(const Report& report) {
  const lazy::Statistics& fusion = report.fusion;
  Json reasons;
  for (size_t i = 0; i < fusion.flushes.size(); ++i) {
    reasons[lazy::kFlushNames.at(i)] = fusion.flushes.at(i);
  }
  Json lines = Json::array();
  for (const SiteFacts& facts : report.flushes) {
    lines.push_back(site_json(*facts.site, {{"windows", facts.flushes}}));
  }
  return {{"operators", fusion.operators},
          {"windows", fusion.windows},
          {"launches", fusion.launches},
          {"compiles", fusion.compiled},
          {"compile_seconds", fusion.compile_seconds},
          {"loaded_from_cache", fusion.loaded},
          {"flush_reasons", reasons},
          {"flush_lines", lines}};
}

}  // namespace

Report current_report() {
  Report report;
  for_each_plan([&](const Plan& plan) {
    const Counts& counts = plan.counts;
    if (counts.lowered + counts.widened + counts.promoted + counts.kept == 0) return;
    add_counts(report.operators[plan.name], counts);
    add_counts(report.total, counts);
    report.retried_calls += counts.retried;
    report.short_flops += counts.short_flops;
    report.fp8_flops += counts.fp8_flops;
    report.all_flops += counts.short_flops + counts.wide_flops;
  });
  report.cache = weight_cache::statistics();
  report.scaling = scaling::statistics();
  report.moved_from_fp8 = scaling::layers_moved_to_bf16();
  report.repairs = sites_by(&SiteFacts::repairs);
  report.fusion = lazy::statistics();
  report.flushes = sites_by(&SiteFacts::flushes);
  report.flushes.resize(std::min(report.flushes.size(), kMostFlushLines));
  if (options().checks) report.check = check::findings();
  return report;
}

std::string json_of(const Report& report) {
  Json operators = Json::object();
  for (const auto& [name, calls] : report.operators) {
    operators[name] = {{"lowered", calls.lowered},
                       {"widened", calls.widened},
                       {"promoted", calls.promoted},
                       {"kept", calls.kept}};
  }
  Json repairs = Json::array();
  for (const SiteFacts& facts : report.repairs) {
    repairs.push_back(site_json(*facts.site, {{"calls", facts.repairs}}));
  }
  const scaling::Statistics& scaling = report.scaling;
  Json overflows = Json::array();
  for (const Site* const site : scaling.overflows) {
    overflows.push_back(site_json(*site, {{"rule", fp32_rule_for(*site)}}));
  }
  Json moved = Json::array();
  for (const auto& [site, error] : report.moved_from_fp8) {
    moved.push_back(site_json(*site, {{"error", error}, {"rule", bf16_rule_for(*site)}}));
  }
  return json_text({
      {"format", kFormat},
      {"pid", getpid()},
      {"rank", process_rank()},
      {"lowered_calls", report.total.lowered},
      {"retried_calls", report.retried_calls},
      {"operators", operators},
      {"matrix_flops",
       {{"all", number_json(std::round(report.all_flops))},
        {"in_16_bits", number_json(std::round(report.short_flops))},
        {"in_fp8", number_json(std::round(report.fp8_flops))}}},
      {"repairs", repairs},
      {"unused_rules", user_rules().unused()},
      {"cache",
       {{"hits", report.cache.hits},
        {"recasts", report.cache.recasts},
        {"bytes", report.cache.bytes}}},
      {"cast_kernel_launches", cuda_kernel_launches()},
      {"fused_kernel_calls", fused_kernel_calls()},
      {"fusion", fusion_json(report)},
      {"layout", {{"relaid", channels_last_count()}}},
      {"loss_scale",
       {{"scale", scaling.scale ? number_json(*scaling.scale) : Json()},
        {"skipped_steps", 0},
        {"trials", 0},
        {"kernel_launches", unscale_kernel_launches()}}},
      {"overflows", overflows},
      {"moved_from_fp8", moved},
      {"check", report.check ? check_json(*report.check) : Json()},
  });
}

}  // namespace dropcast
