#include "dispatcher/call/sites.h"

#include <pthread.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <utility>

#include "kernels/forks.h"

namespace dropcast {
namespace {

struct SiteTable {
  kernels::ForkSafeMutex mutex;
  std::map<std::pair<SourceLine, std::string_view>, Site> sites;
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

}  // namespace

std::string SourceLine::short_path() const {
  const std::filesystem::path whole(path());
  const std::filesystem::path relative = whole.lexically_relative(*kStartFolder);
  if (!whole.is_absolute()) return whole;
  if (!relative.empty() && *relative.begin() != "..") return relative;
  return whole.parent_path().filename() / whole.filename();
}

SourceLine current_line() {
  SourceLine found;
  internals::visit_python_frames([&](const internals::SourceFile& file, auto line) {
    if (!file.is_framework) found = {&file, line()};
    return !file.is_framework;
  });
  return found;
}

Site& site_at(SourceLine line, std::string_view lasting_operator_name) {
  const std::lock_guard lock(site_table().mutex);
  const auto [entry, is_new] = site_table().sites.try_emplace({line, lasting_operator_name});
  if (is_new) std::tie(entry->second.line, entry->second.operator_name) = entry->first;
  return entry->second;
}

void note_repairs(const Site& site, int64_t count) {
  const std::lock_guard lock(site_table().mutex);
  site_table().facts[&site].repairs += count;
}

void note_flushes(const Site& site, int64_t count) {
  const std::lock_guard lock(site_table().mutex);
  site_table().facts[&site].flushes += count;
}

void note_sample(const Site& site, double error, std::set<const Site*> origins) {
  const std::lock_guard lock(site_table().mutex);
  SiteFacts& facts = site_table().facts[&site];
  ++facts.samples;
  if (error <= facts.worst_error) return;
  facts.worst_error = error;
  facts.origins = std::move(origins);
}

std::vector<SiteFacts> site_facts() {
  std::vector<SiteFacts> all;
  const std::lock_guard lock(site_table().mutex);
  for (const auto& [site, facts] : site_table().facts) all.emplace_back(facts).site = site;
  return all;
}

}  // namespace dropcast
