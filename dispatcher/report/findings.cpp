#include "dispatcher/report/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "dispatcher/report/output/check_layout.h"

namespace dropcast::check {
namespace {

constexpr size_t kMostLines = 10;

// A line such as `model(x)` runs most of the job's layers if they are in an nn.Sequential, and its
// rule would turn them all off. The site's own module is named then.
std::string narrowest_rule_for(const Site& site) {
  std::set<std::string> layers;
  std::set<std::string> layers_on_line;
  for (const SiteFacts& facts : site_facts()) {
    if (!facts.is_layer) continue;
    layers.insert(layer_target_for(*facts.site));
    if (facts.site->line == site.line) layers_on_line.insert(layer_target_for(*facts.site));
  }
  const bool is_broad = layers_on_line.size() > 1 && 2 * layers_on_line.size() > layers.size();
  return is_broad ? layer_target_for(site) + "=fp32" : fp32_rule_for(site);
}

// Digits that an earlier layer has rounded away cannot be regained on the line that misses them.
template <typename Sites>
std::string rules_for(const Site& site, const Sites& origins) {
  const std::string own = narrowest_rule_for(site);
  std::set<std::string> earlier;
  for (const Site* origin : origins) earlier.insert(narrowest_rule_for(*origin));
  earlier.erase(own);
  return fmt::format("{}{}{}", own, earlier.empty() ? "" : ",", fmt::join(earlier, ","));
}

std::vector<Layer> ranked_layers() {
  std::map<std::string, Layer> by_rule;
  for (const SiteFacts& facts : site_facts()) {
    if (!facts.is_layer) continue;
    const std::string rule = layer_target_for(*facts.site) + "=fp32";
    Layer& layer = by_rule.try_emplace(rule, Layer{rule}).first->second;
    layer.own_error = std::max(layer.own_error, facts.own_error);
    layer.error = std::max({layer.error, facts.own_error, facts.readers_error});
  }
  std::vector<Layer> layers;
  layers.reserve(by_rule.size());
  for (const auto& [rule, layer] : by_rule) layers.push_back(layer);
  std::ranges::stable_sort(layers, std::greater(), &Layer::error);
  return layers;
}

// Whether the result left fp16's range, so that fp32 would mend it.
bool is_overflow(const NonFinite& found) {
  return found.arose_here && found.event.dtype == Dtype::Half;
}

}  // namespace

Findings findings() {
  Findings result;
  result.non_finite = FiniteLog::first_non_finite();
  result.layers = ranked_layers();
  std::set<SourceLine> listed;
  const auto error_of = [](const SiteFacts& facts) { return facts.worst_error; };
  for (const SiteFacts& facts : lines_by(&SiteFacts::samples, error_of)) {
    result.samples += facts.samples;
    const SourceLine line = facts.site->line;
    if (result.worst.size() < kMostLines && (line.file == nullptr || listed.insert(line).second)) {
      result.worst.push_back(facts);
    }
  }
  if (result.non_finite && is_overflow(*result.non_finite)) {
    result.rule = rules_for(*result.non_finite->event.site, result.non_finite->event.origins);
  } else if (!result.worst.empty()) {
    result.rule = rules_for(*result.worst[0].site, result.worst[0].origins);
    const auto layer = std::ranges::max_element(result.layers, {}, &Layer::own_error);
    if (result.worst[0].worst_error <= output::kNotableError && layer != result.layers.end() &&
        layer->own_error > output::kNotableError) {
      result.hidden_error = layer->own_error;
      result.rule = layer->rule;
    }
  }
  return result;
}

}  // namespace dropcast::check
