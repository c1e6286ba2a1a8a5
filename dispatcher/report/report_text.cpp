#include "dispatcher/report/report_text.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "dispatcher/report/report_file.h"
#include "policies/text.h"

namespace dropcast {
namespace {

constexpr size_t kMostRepairsShown = 10;
constexpr std::string_view kLimitsOfTheCheck =
    "Each call is judged alone. Small errors can add up or grow, so this cannot tell whether the\n"
    "  job's result is right. `dropcast tune` measures that, and finds the rules for it.";

std::string place_of(const Site& site) {
  const std::string module = site.module.empty() ? "" : " in " + printable(site.module);
  if (site.line.file == nullptr) return "(no Python line)" + module;
  return fmt::format("{}:{}{}", printable(site.line.short_path()), site.line.number, module);
}

std::string calls_row(std::string_view name, const OperatorCalls& calls) {
  return fmt::format("\n  {:<40}{:>10}{:>10}{:>10}{:>10}", name, calls.lowered, calls.widened,
                     calls.promoted, calls.kept);
}

std::string fusion_text(const Report& report) {
  const lazy::Statistics& fusion = report.fusion;
  std::string text = fmt::format(
      "\n  Fusion: {} operators in {} windows; {} kernels compiled in {:.1f} s, {} from the cache",
      fusion.operators, fusion.windows, fusion.compiled, fusion.compile_seconds, fusion.loaded);
  for (size_t i = 0; i < fusion.flushes.size(); ++i) {
    if (fusion.flushes.at(i) == 0) continue;
    text += fmt::format("\n  {:>10}×  {}", fusion.flushes.at(i), lazy::kFlushNames.at(i));
  }
  if (!report.flushes.empty()) text += "\n  Most windows ended at:";
  for (const SiteFacts& facts : report.flushes) {
    text += fmt::format("\n  {:>10}×  {}  {}", facts.flushes, place_of(*facts.site),
                        facts.site->operator_name);
  }
  return text;
}

std::string_view remedy_for(const check::NonFinite& found) {
  if (check::is_overflow(found)) {
    return found.event.is_layer
               ? "fp16 overflows above 65504. bf16 or the rule below avoids that."
               : "fp16 overflows above 65504, and rounds what is under 3e-8 to zero. If it stays "
                 "with the rule below, it is the job's own, such as a division by zero.";
  }
  if (!found.does_harm) return "It is the job's own, and was not seen to reach a layer or a loss.";
  return "That is no fp16 overflow, so it is probably the job's own. DROPCAST=off tells for sure.";
}

std::string sentence_on(const check::NonFinite& found) {
  const Site& site = *found.event.site;
  if (!found.arose_here) {
    return fmt::format(
        "Inf or NaN first reached a layer in {} at {}. It came with the data, the weights or an "
        "optimizer's update.",
        site.operator_name, place_of(site));
  }
  return fmt::format("The first Inf or NaN from finite input: {}{} at {}, in {}.\n  {}",
                     found.event.node ? "the backward pass of " : "", site.operator_name,
                     place_of(site), name_of(found.event.dtype), remedy_for(found));
}

std::string shell_word(const std::string& rule) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:,=").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  return std::all_of(rule.begin(), rule.end(), is_plain) ? rule : '\'' + rule + '\'';
}

}  // namespace

std::string table_of(const Report& report) {
  std::string text =
      fmt::format("report for process {}, rank {}\n  {:<40}{:>10}{:>10}{:>10}{:>10}", getpid(),
                  process_rank(), "calls of", "lowered", "widened", "promoted", "kept");
  OperatorCalls others;
  for (const auto& [name, calls] : report.operators) {
    if (calls.lowered + calls.widened + calls.promoted > 0) {
      text += calls_row(name, calls);
    } else {
      others.kept += calls.kept;
    }
  }
  text += calls_row("other operators", others) + calls_row("total", report.total);
  if (report.all_flops > 0) {
    text += fmt::format("\n  Matrix FLOPs in 16 bits: {:.1f}%",
                        100 * report.short_flops / report.all_flops);
  }
  if (report.fp8_flops > 0) {
    text +=
        fmt::format("\n  Matrix FLOPs in FP8: {:.1f}%", 100 * report.fp8_flops / report.all_flops);
  }
  for (const auto& [site, error] : report.moved_from_fp8) {
    text +=
        fmt::format("\n  FP8 was {:.0f}% off in {} at {}, so it moved back to bf16. Its rule: {}",
                    100 * error, site->operator_name, place_of(*site), bf16_rule_for(*site));
  }
  text += fmt::format("\n  Weight cache: {} hits, {} recasts, {:.1f} MiB", report.cache.hits,
                      report.cache.recasts, static_cast<double>(report.cache.bytes) / 0x1p20);
  for (const Site* const site : report.scaling.overflows) {
    text += fmt::format("\n  fp16 was too narrow for {} at {}. Its rule: {}", site->operator_name,
                        place_of(*site), fp32_rule_for(*site));
  }
  if (report.fusion.operators > 0) text += fusion_text(report);
  if (!report.repairs.empty()) text += "\n  Dtypes were repaired at:";
  for (size_t i = 0; i < std::min(report.repairs.size(), kMostRepairsShown); ++i) {
    const SiteFacts& facts = report.repairs[i];
    text += fmt::format("\n  {:>10}×  {}  {}", facts.repairs, place_of(*facts.site),
                        facts.site->operator_name);
  }
  return text;
}

std::string text_of(const check::Findings& findings) {
  std::string text = fmt::format("check of process {}: {} calls were recomputed in fp32", getpid(),
                                 findings.samples);
  if (!findings.worst.empty())
    text += fmt::format("\n  {:>8}  {:<40}  {}", "error", "line", "operator");
  for (const SiteFacts& facts : findings.worst) {
    text += fmt::format("\n  {:>7.2f}%  {:<40}  {}", 100 * facts.worst_error, place_of(*facts.site),
                        facts.site->operator_name);
  }
  text += "\n  " + (findings.non_finite ? sentence_on(*findings.non_finite)
                                        : "No operator turned finite input into Inf or NaN.");
  text += fmt::format("\n  {}", kLimitsOfTheCheck);
  if (findings.rule.empty()) return text;
  if (findings.hidden_fault) {
    return text +
           fmt::format(
               "\n  One layer's results vary little beside their size, and its error is {:.1f}% of "
               "that variation.\n  To run it in fp32, add this to `dropcast run`:\n  --rules {}",
               100 * findings.hidden_fault->own_error, shell_word(findings.rule));
  }
  const bool is_needed = (findings.non_finite && check::is_overflow(*findings.non_finite)) ||
                         findings.worst[0].worst_error > check::kNotableError;
  return text + fmt::format("\n  {}\n  --rules {}",
                            is_needed ? "To run the worst line in fp32, add this to `dropcast run`:"
                                      : "These errors are the usual rounding. To run the worst "
                                        "line in fp32 all the same:",
                            shell_word(findings.rule));
}

}  // namespace dropcast
