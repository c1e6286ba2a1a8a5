#include "dispatcher/state/options.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "dispatcher/state/job.h"

namespace dropcast {
namespace {

std::atomic<const UserRules*> rules_in_force{nullptr};

Options& stored_options() {
  static auto* const stored = new Options;  // operators still run while statics are destroyed
  return *stored;
}

}  // namespace

void load_options() {
  std::vector<std::string_view> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  stored_options() = parse_options(environment);
  put_in_force(options().rules);
  for (const std::string& warning : options().warnings) tell_user(warning);
}

const UserRules& user_rules() {
  return *rules_in_force.load(std::memory_order_acquire);
}

void put_in_force(UserRules rules) {
  const auto* const fresh = new UserRules(std::move(rules));
  if (!fresh->by_line().empty() || !fresh->by_module().empty()) Job::learn(Fact::has_site_rules);
  rules_in_force = fresh;
}

const Options& options() {
  return stored_options();
}

void tell_user(std::string_view message) {
  const std::string line = "dropcast: " + std::string(message) + '\n';
  static_cast<void>(std::fputs(line.c_str(), stderr));
}

}  // namespace dropcast
