#include "dispatcher/report/output/check_layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "dispatcher/report/output/wording.h"
#include "policies/text.h"

namespace dropcast::output {
namespace {

constexpr size_t kMostErrorLines = 10;

void add_errors(Lines& lines, const Json& sites) {
  if (!sites.empty()) lines.push_back(fmt::format("{:>8}  {:<40}  operator", "error", "line"));
  for (size_t i = 0; i < std::min(sites.size(), kMostErrorLines); ++i) {
    const Json& site = sites.at(i);
    lines.push_back(fmt::format("{:>7.2f}%  {:<40}  {}", 100 * number_in(site, "error"),
                                place_of(site), text_in(site, "operator")));
  }
}

bool is_fp16_overflow(const Json& non_finite) {
  return flag_in(non_finite, "arose_here") && text_in(non_finite, "dtype") == "fp16";
}

std::string_view remedy_for(const Json& non_finite) {
  if (is_fp16_overflow(non_finite)) {
    return flag_in(non_finite, "is_layer")
               ? "fp16 overflows above 65504. bf16 or the rule below avoids that."
               : "fp16 overflows above 65504, and rounds what is under 3e-8 to zero. If it stays "
                 "with the rule below, it is the job's own, such as a division by zero.";
  }
  if (!flag_in(non_finite, "does_harm")) {
    return "It is the job's own, and was not seen to reach a layer or a loss.";
  }
  return "That is no fp16 overflow, so it is probably the job's own. DROPCAST=off tells for sure.";
}

void add_non_finite(Lines& lines, const Json& found) {
  if (found.is_null()) {
    lines.emplace_back("No operator turned finite input into Inf or NaN.");
  } else if (flag_in(found, "arose_here")) {
    lines.push_back(fmt::format("The first Inf or NaN from finite input: {}{}, in {}.",
                                flag_in(found, "in_backward") ? "the backward pass of " : "",
                                call_at(found), text_in(found, "dtype")));
    lines.emplace_back(remedy_for(found));
  } else {
    lines.push_back(
        fmt::format("Inf or NaN first reached a layer in {}. It came with the data, the weights or "
                    "an optimizer's update.",
                    call_at(found)));
  }
}

// Quoted so that a shell passes it on as it is, even if it comes from someone else's report.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-./:,=").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + '\'';
}

void add_advice(Lines& lines, const Json& check, Reader reader) {
  const std::string_view how =
      reader == Reader::in_python ? "call this" : "add this to `dropcast run`";
  const std::string rule = text_in(check, "rule");
  if (rule.empty()) return;
  const auto is_notable = [](const Json& site) { return number_in(site, "error") > kNotableError; };
  const Json& sites = part_of(check, "lines");
  if (is_fp16_overflow(part_of(check, "non_finite")) ||
      std::any_of(sites.begin(), sites.end(), is_notable)) {
    lines.push_back(fmt::format("To run the worst line in fp32, {}:", how));
  } else if (const double hidden = number_in(check, "hidden_error"); hidden > 0) {
    lines.push_back(
        fmt::format("One layer's results vary little beside their size, and its error is {:.1f}% "
                    "of that variation.",
                    100 * hidden));
    lines.push_back(fmt::format("To run it in fp32, {}:", how));
  } else {
    lines.emplace_back(
        "These errors are the usual rounding. To run the worst line in fp32 all the same:");
  }
  lines.push_back(reader == Reader::in_python
                      ? fmt::format("dropcast.set_rules({})", json_string(rule))
                      : "--rules " + shell_word(rule));
}

}  // namespace

std::string check_text_of(const Json& report, Reader reader) {
  const Json& check = part_of(report, "check");
  if (check.is_null()) return {};
  const std::string subject =
      report.contains("pid") ? fmt::format(" of process {}", count_in(report, "pid")) : "";
  Lines lines{fmt::format("Check{}: {} calls were recomputed in fp32", subject,
                          count_in(check, "samples"))};
  add_errors(lines, part_of(check, "lines"));
  add_non_finite(lines, part_of(check, "non_finite"));
  // Only stored reports have these, from releases whose layers handed back 16 bits.
  if (const Json& narrowings = part_of(check, "narrowings"); !narrowings.empty()) {
    lines.emplace_back("The job rounded its own data to a lowered dtype:");
    add_errors(lines, narrowings);
  }
  lines.emplace_back(
      "Each call is judged alone. Small errors can add up or grow, so this cannot tell whether "
      "the");
  lines.emplace_back(
      "job's result is right. `dropcast tune` measures that, and finds the rules for it.");
  add_advice(lines, check, reader);
  return paragraph_of(lines);
}

}  // namespace dropcast::output
