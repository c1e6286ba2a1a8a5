#include "dispatcher/scopes.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/script_autocast.h"
#include "kernels/forks.h"

namespace dropcast {
namespace {

using internals::GraphPosition;

struct NativeState {
  bool enabled;
  Dtype dtype;
};

constexpr std::array kDevices{c10::kCUDA, c10::kCPU};

struct SavedThread {
  Setting before;
  Setting inside;
  GraphPosition start;
  std::array<NativeState, kDevices.size()> native;
  bool key_excluded;
};
static_assert(sizeof(SavedThread) <= sizeof(dropcast_scope));

// The autograd nodes that one scope built.
struct Stretch {
  GraphPosition start{};
  uint64_t end = 0;
  Setting setting;

  bool holds(GraphPosition node) const {
    return node.thread == start.thread && node.sequence >= start.sequence && node.sequence < end;
  }
};

kernels::ForkSafeMutex mutex;
std::array<Stretch, 1024> latest_stretches;
size_t stretch_count = 0;
int open_scopes = 0;
// An era lasts for as long as any scope is open; 0 is the time between eras.
uint64_t era_count = 0;
std::atomic<uint64_t> current_era{0};
std::atomic<Setting> latest_opened{Setting()};

uint64_t era_of_birth() {
  thread_local const uint64_t era = current_era.load();
  return era;
}

bool lowers(Setting setting) {
  return setting.is_on() && !setting.is_fenced();
}

}  // namespace

void open_scope(Setting setting, dropcast_scope& saved) {
  era_of_birth();
  SavedThread state{thread_setting(),
                    setting.scoped(),
                    internals::next_node_position(),
                    {},
                    internals::thread_keys().excluded().has(internals::kKey)};
  for (size_t i = 0; i < kDevices.size(); ++i) {
    state.native.at(i) = {at::autocast::is_autocast_enabled(kDevices.at(i)),
                          at::autocast::get_autocast_dtype(kDevices.at(i))};
  }
  std::memcpy(&saved, &state, sizeof(state));
  set_thread_setting(state.inside);
  if (!lowers(setting)) return;

  internals::hold_script_autocast_off(true);
  const std::lock_guard lock(mutex);
  latest_opened = setting;
  if (open_scopes++ == 0) current_era = ++era_count;
  scopes_were_used = true;
}

void close_scope(const dropcast_scope& saved) {
  SavedThread state{};
  std::memcpy(static_cast<void*>(&state), &saved, sizeof(state));
  set_thread_setting(state.before);
  c10::impl::tls_set_dispatch_key_excluded(internals::kKey, state.key_excluded);
  for (size_t i = 0; i < kDevices.size(); ++i) {
    at::autocast::set_autocast_enabled(kDevices.at(i), state.native.at(i).enabled);
    at::autocast::set_autocast_dtype(kDevices.at(i), state.native.at(i).dtype);
  }
  if (!lowers(state.inside)) return;

  internals::hold_script_autocast_off(false);
  const uint64_t end = internals::next_node_position().sequence;
  const std::lock_guard lock(mutex);
  if (--open_scopes == 0) current_era = 0;
  if (end > state.start.sequence) {
    latest_stretches.at(stretch_count++ % latest_stretches.size()) = {state.start, end,
                                                                      state.inside};
  }
}

Setting setting_of_running_node() {
  const std::optional<GraphPosition> node = internals::running_node_position();
  return node ? setting_of_node(*node) : Setting();
}

Setting setting_of_node(GraphPosition node) {
  thread_local GraphPosition last_miss{};
  if (node == last_miss) return {};
  const std::lock_guard lock(mutex);
  for (size_t age = 1; age <= std::min(stretch_count, latest_stretches.size()); ++age) {
    const Stretch& stretch = latest_stretches.at((stretch_count - age) % latest_stretches.size());
    if (stretch.holds(node)) return stretch.setting;
  }
  last_miss = node;
  return {};
}

Setting setting_inherited_from_scope() {
  const uint64_t born = era_of_birth();
  return born != 0 && born == current_era.load() ? latest_opened.load().fenced() : Setting();
}

}  // namespace dropcast
