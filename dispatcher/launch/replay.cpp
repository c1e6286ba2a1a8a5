#include "dispatcher/launch/replay.h"

#include <ATen/record_function.h>

#include <cstdlib>

#include "dispatcher/launch/early_reads.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/allocator.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"
#include "dispatcher/torch/streams.h"
#include "kernels/replay/interpreted.h"

namespace dropcast::replay {
namespace {

struct Replayers {
  struct OfGpu {
    OfGpu(c10::DeviceIndex index, runtime::Gpu& gpu) : index(index), replayer(gpu) {}

    c10::DeviceIndex index;
    runtime::Replayer replayer;
  };

  std::mutex mutex;
  AppendOnlyList<OfGpu> of_gpus;
  InterpretingExecutor interpreter;
  Queue on_cpu{interpreter};
};

std::atomic<bool> is_started{false};
std::atomic<bool> is_paused{false};

template <typename Action>
void for_each_replayer(Action action) {
  per_process<Replayers>().of_gpus.for_each([&](Replayers::OfGpu& each) { action(each.replayer); });
}

void stop_at_exit() {
  is_started = false;
  for_each_replayer([](runtime::Replayer& each) { each.stop(); });
}

// A graph's nodes take some of the GPU's memory.
void free_graphs() {
  for_each_replayer([](runtime::Replayer& each) { each.queue().forget(); });
}

bool make_room_by_freeing_graphs(c10::function_ref<bool()> try_again) {
  free_graphs();
  return try_again();
}

runtime::Replayer* replayer_of(c10::Device device, runtime::Gpu& gpu) {
  Replayers& all = per_process<Replayers>();
  const auto is_its = [&](const Replayers::OfGpu& each) { return each.index == device.index(); };
  if (Replayers::OfGpu* const known = all.of_gpus.find(is_its)) return &known->replayer;
  c10::Allocator& allocator = allocator_of(device);
  if (!why_off_on_gpus().empty()) {
    is_started = false;
    return nullptr;
  }
  const std::lock_guard lock(all.mutex);
  if (Replayers::OfGpu* const known = all.of_gpus.find(is_its)) return &known->replayer;
  internals::retry_failed_allocations(allocator, make_room_by_freeing_graphs);
  internals::call_before_emptying(allocator, free_graphs);
  internals::call_after_small_allocations(early_reads::kScalarBytes, early_reads::note_change);
  // CUDA has started, so this runs before its own handlers.
  [[maybe_unused]] static const int registered = std::atexit(stop_at_exit);
  return &all.of_gpus.add(device.index(), gpu).replayer;
}

// A profile of operators should show each one's kernels under it. Another library may have begun
// a capture, which the count of captures misses.
bool may_queue_on(c10::Stream stream) {
  return is_started.load(std::memory_order_relaxed) && !is_paused.load(std::memory_order_relaxed) &&
         Job::knows(Fact::sees_addresses) && thread_mode().serves(c10::kCUDA) &&
         !this_thread().uses_exposed_memory && !is_any_capture_under_way() && !at::hasCallbacks() &&
         lives_for_good(stream) && !is_capturing(stream);
}

}  // namespace

void start_on_gpus() {
  is_started = true;
}

std::string_view why_off_on_gpus() {
  if (!options().replays) return "DROPCAST_REPLAY or CUDA_LAUNCH_BLOCKING says so";
  if (!runtime::Replayer::can_work()) return "it needs a driver for CUDA 12.4 or later";
  // Another one may free memory in ways that are not seen.
  if (!internals::is_pytorchs(allocator_of(c10::kCUDA))) return "the allocator is not PyTorch's";
  const bool is_patched =
      is_started && internals::has_storage_barrier() && Job::knows(Fact::sees_addresses);
  return is_patched ? "" : "this libtorch could not be patched";
}

void pause_on_gpus(bool pauses) {
  is_paused = pauses;
}

runtime::Replayer* replayer_for(c10::Stream stream) {
  runtime::Gpu* const gpu = may_queue_on(stream) ? gpu_of(stream.device()) : nullptr;
  runtime::Replayer* const found =
      gpu != nullptr && gpu->is_in_primary_context() ? replayer_of(stream.device(), *gpu) : nullptr;
  early_reads::settle_unless_on(stream);
  if (found != nullptr) return found;
  submit();
  early_reads::note_obstacle();
  return nullptr;
}

void interpret_later(const codegen::Tape& tape, const void* identity) {
  if (!options().replays) return interpret(tape);
  per_process<Replayers>().on_cpu.add(command_for(tape, identity), nullptr);
}

void submit_on_cpu() {
  per_process<Replayers>().on_cpu.end_step();
}

void submit() {
  for_each_replayer([](runtime::Replayer& each) { each.queue().submit(); });
}

int before_wait() {
  int failure = 0;
  for_each_replayer([&](runtime::Replayer& each) {
    each.queue().note_wait();
    failure = std::max(failure, each.take_failure());
  });
  return failure;
}

void end_step() {
  for_each_replayer([](runtime::Replayer& each) { each.queue().end_step(); });
}

void forget_library_calls() {
  for_each_replayer([](runtime::Replayer& each) { each.forget_library_calls(); });
}

void note_use_of(const c10::Storage& storage) {
  early_reads::note_use(storage);
  if (!is_exposed(storage)) return;
  this_thread().uses_exposed_memory = true;
  submit();
  early_reads::note_obstacle();
}

void begin_operator() {
  this_thread().uses_exposed_memory = false;
}

Counts counts() {
  Counts all = per_process<Replayers>().on_cpu.counts();
  for_each_replayer([&](runtime::Replayer& each) { all += each.queue().counts(); });
  return all;
}

Setbacks setbacks() {
  Setbacks all{.misses = per_process<Replayers>().on_cpu.misses()};
  for_each_replayer([&](runtime::Replayer& each) {
    all.interruptions += each.queue().interruptions();
    all.misses += each.queue().misses();
  });
  return all;
}

}  // namespace dropcast::replay
