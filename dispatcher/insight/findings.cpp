#include "dispatcher/insight/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "policies/line_rule.h"

namespace dropcast::check {
namespace {

constexpr size_t kMostLines = 10;

std::string rule_for(const Site& site) {
  if (site.line.file == nullptr) return fmt::format("{}=fp32", site.operator_name);
  return fmt::format("{}:{}=fp32", path_in_a_rule(site.line.short_path()), site.line.number);
}

// Digits that an earlier layer has rounded away cannot be regained on the line that misses them.
template <typename Sites>
std::string rules_for(const Site& site, const Sites& origins) {
  std::set<std::string> earlier;
  for (const Site* origin : origins) earlier.insert(rule_for(*origin));
  earlier.erase(rule_for(site));
  return fmt::format("{}{}{}", rule_for(site), earlier.empty() ? "" : ",", fmt::join(earlier, ","));
}

}  // namespace

bool is_overflow(const NonFinite& found) {
  return found.arose_here && found.event.dtype == Dtype::Half;
}

Findings findings() {
  Findings result{.worst = {}, .non_finite = FiniteLog::first_non_finite(), .rule = {}};
  std::vector<SiteFacts> all = site_facts();
  std::sort(all.begin(), all.end(), [](const SiteFacts& a, const SiteFacts& b) {
    return std::tuple(-a.worst_error, a.site->line.path(), a.site->line.number) <
           std::tuple(-b.worst_error, b.site->line.path(), b.site->line.number);
  });
  std::set<SourceLine> listed;
  for (const SiteFacts& facts : all) {
    result.samples += facts.samples;
    const SourceLine line = facts.site->line;
    if (facts.samples > 0 && result.worst.size() < kMostLines &&
        (line.file == nullptr || listed.insert(line).second)) {
      result.worst.push_back(facts);
    }
  }
  if (result.non_finite && is_overflow(*result.non_finite)) {
    result.rule = rules_for(*result.non_finite->event.site, result.non_finite->event.origins);
  } else if (!result.worst.empty()) {
    result.rule = rules_for(*result.worst[0].site, result.worst[0].origins);
  }
  return result;
}

}  // namespace dropcast::check
