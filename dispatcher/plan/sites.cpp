#include "dispatcher/plan/sites.h"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <tuple>
#include <utility>

#include "policies/settings/line_rule.h"
#include "policies/settings/module_rule.h"
#include "support/forks.h"

namespace dropcast {
namespace {

struct SiteTable {
  ForkSafeMutex mutex;
  std::map<std::tuple<SourceLine, std::string_view, std::string>, Site> sites;
  std::map<const Site*, SiteFacts> facts;
};

SiteTable& site_table() {
  static SiteTable* const table = [] {
    pthread_atfork(nullptr, nullptr, [] { site_table().facts.clear(); });
    return new SiteTable;  // operators still run while statics are destroyed
  }();
  return *table;
}

const std::filesystem::path* const kStartFolder = [] {
  std::error_code deleted;
  return new std::filesystem::path(std::filesystem::current_path(deleted));
}();

std::string target_for(const Site& site) {
  if (site.line.file == nullptr) return std::string(site.operator_name);
  const std::string file = lasting_name_of_cell(site.line.path()).value_or(site.line.short_path());
  return fmt::format("{}:{}", path_in_a_rule(file), site.line.number);
}

}  // namespace

std::string SourceLine::short_path() const {
  const std::filesystem::path whole(path());
  const std::filesystem::path relative = whole.lexically_relative(*kStartFolder);
  if (!whole.is_absolute()) return whole;
  if (!relative.empty() && *relative.begin() != "..") return relative;
  return whole.parent_path().filename() / whole.filename();
}

Site& site_at(SourceLine line, std::string_view lasting_operator_name, std::string module) {
  const std::lock_guard lock(site_table().mutex);
  const auto [entry, is_new] =
      site_table().sites.try_emplace({line, lasting_operator_name, std::move(module)});
  Site& site = entry->second;
  if (is_new) std::tie(site.line, site.operator_name, site.module) = entry->first;
  return site;
}

Site& current_site(std::string_view lasting_operator_name) {
  SourceLine found;
  internals::visit_python_frames([&](const internals::SourceFile& file, auto line) {
    if (!file.is_framework) found = {&file, line()};
    return !file.is_framework;
  });
  return site_at(found, lasting_operator_name, internals::running_module());
}

Site& site_with_no_line(std::string_view lasting_operator_name) {
  return site_at({}, lasting_operator_name, {});
}

std::string fp32_rule_for(const Site& site) {
  return target_for(site) + "=fp32";
}

std::string layer_target_for(const Site& site) {
  return site.module.empty() ? target_for(site) : target_for_module(site.module);
}

std::string bf16_rule_for(const Site& site) {
  return layer_target_for(site) + "=bf16";
}

void add_count(const Site& site, int64_t SiteFacts::*count, int64_t more) {
  const std::lock_guard lock(site_table().mutex);
  site_table().facts[&site].*count += more;
}

void note_layer(const Site& site) {
  const std::lock_guard lock(site_table().mutex);
  site_table().facts[&site].is_layer = true;
}

void note_sample(const Site& site, Sample sample, std::set<const Site*> origins) {
  const std::lock_guard lock(site_table().mutex);
  SiteFacts& facts = site_table().facts[&site];
  ++facts.samples;
  facts.own_error = std::max(facts.own_error, sample.spread_error);
  // A layer rounds by itself too, so its inputs take only a part of the blame.
  const double blame = facts.is_layer ? sample.spread_error / 2 : sample.spread_error;
  for (const Site* const origin : origins) {
    double& worst = site_table().facts[origin].readers_error;
    worst = std::max(worst, blame);
  }
  if (sample.error <= facts.worst_error) return;
  facts.worst_error = sample.error;
  facts.origins = std::move(origins);
}

void forget_samples() {
  const std::lock_guard lock(site_table().mutex);
  for (auto& [key, site] : site_table().sites) site.calls_to_sample = 0;
  for (auto& [site, facts] : site_table().facts) {
    facts = {.repairs = facts.repairs,
             .flushes = facts.flushes,
             .ended_segments = facts.ended_segments,
             .missed_segments = facts.missed_segments};
  }
}

std::vector<SiteFacts> site_facts() {
  std::vector<SiteFacts> all;
  const std::lock_guard lock(site_table().mutex);
  for (const auto& [site, facts] : site_table().facts) all.emplace_back(facts).site = site;
  return all;
}

std::vector<SiteFacts> lines_by(int64_t SiteFacts::*count,
                                c10::function_ref<double(const SiteFacts&)> weight) {
  const auto rank = [&](const SiteFacts& facts) {
    const Site& site = *facts.site;
    return std::tuple(-weight(facts), site.line.path(), site.line.number, site.module);
  };
  std::vector<SiteFacts> all = site_facts();
  std::ranges::sort(all, {}, rank);
  std::map<std::pair<SourceLine, std::string_view>, size_t> positions;
  std::vector<SiteFacts> rows;
  for (const SiteFacts& facts : all) {
    if (facts.*count == 0) continue;
    const auto [entry, is_new] =
        positions.try_emplace({facts.site->line, facts.site->operator_name}, rows.size());
    if (is_new) {
      rows.push_back(facts);
    } else {
      rows[entry->second].*count += facts.*count;
    }
  }
  std::ranges::sort(rows, {}, rank);
  return rows;
}

}  // namespace dropcast
