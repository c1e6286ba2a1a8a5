#include "dispatcher/state/scopes.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>

#include "dispatcher/state/fences.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/autograd_state.h"
#include "support/forks.h"
#include "support/invariant.h"

namespace dropcast {
namespace {

using internals::GraphPosition;

constexpr std::array kDevices{c10::kCUDA, c10::kCPU};

// The autograd nodes that one scope built.
struct Stretch {
  GraphPosition start{};
  uint64_t end = 0;
  Mode mode;

  bool holds(GraphPosition node) const {
    return node.thread == start.thread && node.sequence >= start.sequence && node.sequence < end;
  }
};

ForkSafeMutex mutex;
std::array<Stretch, 1024> latest_stretches;
size_t stretch_count = 0;
int open_scopes = 0;
// An era lasts for as long as any scope is open; 0 is the time between eras.
uint64_t era_count = 0;
std::atomic<uint64_t> current_era{0};
std::atomic<Mode> latest_opened{Mode()};

uint64_t era_of_birth() {
  std::optional<uint64_t>& era = this_thread().era_of_birth;
  if (!era) era = current_era.load();
  return *era;
}

bool lowers(Mode mode) {
  return mode.is_on() && !mode.is_cast_disabled();
}

}  // namespace

OpenScope open_scope(Mode mode) {
  era_of_birth();
  OpenScope scope{thread_mode(),
                  mode.scoped(),
                  internals::next_node_position(),
                  {},
                  internals::thread_keys().excluded().has(internals::kKey),
                  is_fenced()};
  for (size_t i = 0; i < kDevices.size(); ++i) {
    scope.native.at(i) = {at::autocast::is_autocast_enabled(kDevices.at(i)),
                          at::autocast::get_autocast_dtype(kDevices.at(i))};
  }
  set_thread_mode(scope.inside);
  if (mode.is_on()) set_fenced(mode.is_cast_disabled());
  for (const c10::DeviceType device : kDevices) {
    if (mode.is_cast_disabled() && mode.serves(device))
      at::autocast::set_autocast_enabled(device, false);
  }
  if (!lowers(mode)) return scope;

  const std::lock_guard lock(mutex);
  latest_opened = mode;
  if (open_scopes++ == 0) current_era = ++era_count;
  Job::learn(Fact::uses_scopes);
  return scope;
}

void close_scope(const OpenScope& scope) {
  set_thread_mode(scope.before);
  set_fenced(scope.was_fenced);
  c10::impl::tls_set_dispatch_key_excluded(internals::kKey, scope.key_excluded);
  for (size_t i = 0; i < kDevices.size(); ++i) {
    at::autocast::set_autocast_enabled(kDevices.at(i), scope.native.at(i).enabled);
    at::autocast::set_autocast_dtype(kDevices.at(i), scope.native.at(i).dtype);
  }
  if (!lowers(scope.inside)) return;

  const uint64_t end = internals::next_node_position().sequence;
  const std::lock_guard lock(mutex);
  DROPCAST_ASSERT(open_scopes > 0);
  if (--open_scopes == 0) current_era = 0;
  if (end > scope.start.sequence) {
    latest_stretches.at(stretch_count++ % latest_stretches.size()) = {scope.start, end,
                                                                      scope.inside};
  }
}

bool is_any_scope_open() {
  return current_era.load() != 0;
}

Mode mode_of_running_node() {
  const std::optional<GraphPosition> node = internals::running_node_position();
  return node ? mode_of_node(*node) : Mode();
}

Mode mode_of_node(GraphPosition node) {
  GraphPosition& last_miss = this_thread().last_unscoped_node;
  if (node == last_miss) return {};
  const std::lock_guard lock(mutex);
  for (size_t age = 1; age <= std::min(stretch_count, latest_stretches.size()); ++age) {
    const Stretch& stretch = latest_stretches.at((stretch_count - age) % latest_stretches.size());
    if (stretch.holds(node)) return stretch.mode;
  }
  last_miss = node;
  return {};
}

Mode mode_inherited_from_scope() {
  const uint64_t born = era_of_birth();
  return born != 0 && born == current_era.load() ? latest_opened.load().with_cast_disabled()
                                                 : Mode();
}

}  // namespace dropcast
