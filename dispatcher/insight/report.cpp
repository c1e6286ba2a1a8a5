#include "dispatcher/insight/report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "dispatcher/insight/report_file.h"
#include "dispatcher/plan_table.h"
#include "dispatcher/settings.h"
#include "kernels/cast_spans.h"
#include "kernels/launch.h"
#include "kernels/layout.h"
#include "policies/text.h"

namespace dropcast {
namespace {

constexpr int kFormat = 1;

void add_counts(OperatorCalls& calls, const Counts& counts) {
  calls.lowered += counts.lowered;
  calls.widened += counts.widened;
  calls.promoted += counts.promoted;
  calls.kept += counts.kept;
}

template <typename Items, typename Format>
std::string joined(const Items& items, Format format) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const auto& item : items) texts.push_back(format(item));
  return fmt::to_string(fmt::join(texts, ", "));
}

std::string site_fields(const Site& site) {
  const bool is_known = site.line.file != nullptr;
  return fmt::format(R"("operator": {}, "file": {}, "line": {})", json_string(site.operator_name),
                     is_known ? json_string(site.line.path()) : "null",
                     is_known ? std::to_string(site.line.number) : "null");
}

std::string check_json(const check::Findings& findings) {
  const std::string lines = joined(findings.worst, [](const SiteFacts& facts) {
    return fmt::format(R"({{{}, "error": {}, "samples": {}}})", site_fields(*facts.site),
                       facts.worst_error, facts.samples);
  });
  std::string non_finite = "null";
  if (const auto& found = findings.non_finite) {
    non_finite = fmt::format(
        R"({{{}, "dtype": "{}", "arose_here": {}, "does_harm": {}, "in_backward": {}}})",
        site_fields(*found->event.site), name_of(found->event.dtype), found->arose_here,
        found->does_harm, found->event.node.has_value());
  }
  return fmt::format(R"({{"samples": {}, "lines": [{}], "non_finite": {}, "rule": {}}})",
                     findings.samples, lines, non_finite,
                     findings.rule.empty() ? "null" : json_string(findings.rule));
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
    report.all_flops += counts.short_flops + counts.wide_flops;
  });
  report.cache = weight_cache::statistics();
  report.scaling = scaling::statistics();
  report.repairs = site_facts();
  std::erase_if(report.repairs, [](const SiteFacts& facts) { return facts.repairs == 0; });
  std::sort(report.repairs.begin(), report.repairs.end(),
            [](const SiteFacts& a, const SiteFacts& b) {
              return std::pair(-a.repairs, a.site->line.number) <
                     std::pair(-b.repairs, b.site->line.number);
            });
  if (options().checks) report.check = check::findings();
  return report;
}

std::string json_of(const Report& report) {
  const std::string operators = joined(report.operators, [](const auto& entry) {
    const OperatorCalls& calls = entry.second;
    return fmt::format(R"({}: {{"lowered": {}, "widened": {}, "promoted": {}, "kept": {}}})",
                       json_string(entry.first), calls.lowered, calls.widened, calls.promoted,
                       calls.kept);
  });
  const std::string repairs = joined(report.repairs, [](const SiteFacts& facts) {
    return fmt::format(R"({{{}, "calls": {}}})", site_fields(*facts.site), facts.repairs);
  });
  const kernels::LayoutCounts layout = kernels::layout_counts();
  const scaling::Statistics& scaling = report.scaling;
  std::vector<std::string> fields;
  const auto add = [&](std::string_view name, const auto& value) {
    fields.push_back(fmt::format(R"("{}": {})", name, value));
  };
  add("format", kFormat);
  add("pid", getpid());
  add("rank", process_rank());
  add("lowered_calls", report.total.lowered);
  add("retried_calls", report.retried_calls);
  add("operators", '{' + operators + '}');
  add("matrix_flops", fmt::format(R"({{"all": {:.0f}, "in_16_bits": {:.0f}}})", report.all_flops,
                                  report.short_flops));
  add("repairs", '[' + repairs + ']');
  add("cache", fmt::format(R"({{"hits": {}, "recasts": {}, "bytes": {}}})", report.cache.hits,
                           report.cache.recasts, report.cache.bytes));
  add("cast_kernel_launches", kernels::cuda_kernel_launches());
  add("fused_kernel_calls", kernels::fused_kernel_calls());
  add("layout", fmt::format(R"({{"relaid": {}, "restored": {}}})", layout.relaid, layout.restored));
  add("loss_scale",
      fmt::format(R"({{"scale": {}, "skipped_steps": {}, "trials": {}, "kernel_launches": {}}})",
                  scaling.scale ? fmt::to_string(*scaling.scale) : "null", scaling.skipped_steps,
                  scaling.trials, kernels::unscale_kernel_launches()));
  add("check", report.check ? check_json(*report.check) : "null");
  return fmt::format("{{{}}}", fmt::join(fields, ", "));
}

}  // namespace dropcast
