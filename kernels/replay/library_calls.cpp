#include "kernels/replay/library_calls.h"

#include <bit>
#include <thread>

#include "support/forks.h"

namespace dropcast::replay {
namespace {

struct CaptureLock : std::shared_mutex {
  std::atomic<std::thread::id> recorder;
};

// One loop makes all three, so that what lies on the stack differs as little as it can.
std::optional<Relocatable> record(Addresses addresses, const LibraryCalls::Capture& capture) {
  const std::vector<uintptr_t> others = shifted(addresses);
  std::vector<uintptr_t> given(addresses.begin(), addresses.end());
  std::array<CommandList, 3> captures;
  for (CommandList& each : captures) {
    const bool is_shifted = &each == &captures.back();
    if (is_shifted) std::ranges::copy(others, given.begin());
    std::optional<CommandList> commands = capture(given, is_shifted);
    if (!commands) return std::nullopt;
    each = std::move(*commands);
  }
  return Relocatable::from(captures, addresses, others);
}

}  // namespace

std::shared_lock<std::shared_mutex> hold_off_captures() {
  // A library that waits in its own call cannot be recorded, but must not hang.
  if (per_process<CaptureLock>().recorder == std::this_thread::get_id()) return {};
  return std::shared_lock<std::shared_mutex>(per_process<CaptureLock>());
}

void LibraryCall::add_address(const void* address) {
  const auto word = reinterpret_cast<uintptr_t>(address);
  add(static_cast<uint8_t>(std::countr_zero(word == 0 ? 0 : word | kMostAlignment)));
  add(static_cast<uint16_t>(std::ranges::find(addresses_, word) - addresses_.begin()));
  addresses_.push_back(word);
}

// A shape that comes in several blocks of one step may never come again.
bool LibraryCalls::is_worth_recording(Known& known) {
  constexpr int kManySightings = 32;
  constexpr int kMostAttempts = 2;  // padding may differ by chance
  constexpr int64_t kCost = 40;
  if (known.attempts == kMostAttempts) return false;
  if (known.sightings++ == 0) known.first_epoch = queue_.epoch();
  const bool repeats = known.first_epoch != queue_.epoch() || known.sightings > kManySightings;
  return repeats && queue_.budget().spend(kCost);
}

bool LibraryCalls::add_to_queue(const LibraryCall& call, const Capture& capture, void* stream) {
  const std::lock_guard lock(mutex_);
  Known& known = known_[call.key()];
  if (!known.launches) {
    if (!is_worth_recording(known)) return false;
    const std::unique_lock<std::shared_mutex> no_waits(per_process<CaptureLock>(),
                                                       std::try_to_lock);
    if (!no_waits) return false;
    ++known.attempts;
    per_process<CaptureLock>().recorder = std::this_thread::get_id();
    known.launches = record(call.addresses(), capture);
    per_process<CaptureLock>().recorder = std::thread::id();
    if (!known.launches) return false;
  }
  const CommandList& commands = known.launches->commands_for(call.addresses());
  for (size_t i = 0; i < commands.size(); ++i) queue_.add(commands[i], stream);
  return true;
}

void LibraryCalls::forget() {
  const std::lock_guard lock(mutex_);
  known_.clear();
}

}  // namespace dropcast::replay
