#include "dispatcher/launch/early_reads.h"

#include <c10/core/StreamGuard.h>

#include <array>
#include <atomic>
#include <map>
#include <mutex>

#include "dispatcher/launch/gpus.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/own_waits.h"
#include "dispatcher/torch/address_hash.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"
#include "dispatcher/torch/streams.h"
#include "dispatcher/torch/thread_keys.h"
#include "kernels/runtime/driver.h"
#include "support/forks.h"

namespace dropcast::early_reads {
namespace {

using Event = std::shared_ptr<const StreamEvent>;

struct Place {
  Event event;
  uint64_t stream = 0;  // its hash, which is exact
};

// No event is recorded, awaited or freed under the lock, since those calls are announced.
struct Reads {
  std::mutex mutex;
  Place mark;
  uint32_t number_of_mark = 0;
  Place owed;
  std::map<c10::DeviceIndex, c10::Stream> own_streams;

  std::atomic<bool> has_seen_pass{false};
  std::atomic<bool> has_seen_read{false};
  std::atomic<bool> owes{false};
  std::atomic<uint64_t> owing_stream{0};
  std::atomic<int64_t> count{0};
};

// Each of these holds the number of the latest mark that such an event has followed. Addresses that
// share an entry only cost each other an early read.
constexpr unsigned kAddressBits = 14;
std::atomic<uint32_t> latest_mark{0};
std::atomic<uint32_t> latest_obstacle{0};
std::array<std::atomic<uint32_t>, size_t{1} << kAddressBits> latest_changes{};

void stamp(std::atomic<uint32_t>& entry) {
  entry.store(latest_mark.load(std::memory_order_acquire), std::memory_order_release);
}

std::atomic<uint32_t>& latest_change_at(const void* address) {
  return latest_changes[address_hash(address, kAddressBits)];
}

// Null unless it is a scalar's on a GPU, and has its memory.
const void* address_of_scalar(const c10::Storage& storage) {
  c10::StorageImpl& own = *storage.unsafeGetStorageImpl();
  const bool is_scalar = own.device_type() == c10::kCUDA && !own.sym_nbytes().is_heap_allocated() &&
                         own.nbytes() <= kScalarBytes;
  return is_scalar ? own._mutable_data_ptr_no_checks().get() : nullptr;
}

std::optional<c10::Stream> own_stream_of(c10::Device device, Reads& reads) {
  if (const auto found = reads.own_streams.find(device.index()); found != reads.own_streams.end())
    return found->second;
  void* const handle = gpu_of(device)->new_stream();
  if (handle == nullptr) return std::nullopt;
  return reads.own_streams.emplace(device.index(), external_stream(handle, device)).first->second;
}

}  // namespace

bool note_backward_pass() {
  Reads& reads = per_process<Reads>();
  reads.has_seen_pass = true;
  return reads.has_seen_read;
}

void mark(c10::Stream stream) {
  const OwnWaits own;
  // The number comes first, so a change by another thread is not lost in between.
  const uint32_t number = ++latest_mark;
  Place place{std::make_shared<StreamEvent>(stream), stream.hash()};
  Reads& reads = per_process<Reads>();
  const std::lock_guard lock(reads.mutex);
  std::swap(reads.mark, place);
  reads.number_of_mark = number;
}

void note_change(const void* address) {
  stamp(latest_change_at(address));
}

void note_write(const c10::Storage& storage) {
  if (const void* const address = address_of_scalar(storage)) note_change(address);
}

void note_use(const c10::Storage& storage) {
  const void* const address = address_of_scalar(storage);
  if (address != nullptr && internals::thread_keys().excluded().has(internals::kKey) &&
      !this_thread().waits_for_itself) {
    note_change(address);
  }
}

void note_obstacle() {
  if (!this_thread().waits_for_itself) stamp(latest_obstacle);
}

bool note_read(const at::Tensor& scalar) {
  Reads& reads = per_process<Reads>();
  if (!reads.has_seen_pass || !scalar.is_cuda()) return false;
  reads.has_seen_read = true;
  return true;
}

bool try_reading(const at::Tensor& scalar, c10::function_ref<void()> prepare,
                 c10::function_ref<void()> read) {
  Reads& reads = per_process<Reads>();
  const c10::Storage& storage = storage_of(scalar);
  const void* const address = address_of_scalar(storage);
  if (address == nullptr || internals::is_held_back(*storage.unsafeGetStorageImpl()) ||
      is_exposed(storage)) {
    return false;
  }
  const c10::Stream stream = current_stream(scalar.device());
  std::unique_lock lock(reads.mutex);
  const Place mark = reads.mark;
  if (!mark.event || mark.stream != stream.hash() || latest_obstacle >= reads.number_of_mark ||
      latest_change_at(address) >= reads.number_of_mark) {
    return false;
  }
  const std::optional<c10::Stream> beside = own_stream_of(scalar.device(), reads);
  lock.unlock();
  if (!beside) return false;

  prepare();
  settle_unless_on(stream);
  const OwnWaits own;
  Place owed{std::make_shared<StreamEvent>(stream), mark.stream};
  mark.event->block(*beside);
  {
    const c10::StreamGuard on_own_stream(*beside);
    read();
  }
  ++reads.count;
  const std::lock_guard again(reads.mutex);
  std::swap(reads.owed, owed);
  reads.owing_stream = mark.stream;
  reads.owes = true;
  return true;
}

void settle() {
  Reads& reads = per_process<Reads>();
  if (!reads.owes || this_thread().waits_for_itself) return;
  const OwnWaits own;
  std::unique_lock lock(reads.mutex);
  const Event owed = reads.owed.event;
  lock.unlock();
  const runtime::BesideCapture may_wait;
  try {
    owed->wait();
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the job's own call will raise
  }
  const std::lock_guard again(reads.mutex);
  if (reads.owed.event == owed) reads.owes = false;
}

void settle_unless_on(c10::Stream stream) {
  const Reads& reads = per_process<Reads>();
  if (reads.owes && reads.owing_stream != stream.hash()) settle();
}

void settle_if_on_other_stream() {
  if (per_process<Reads>().owes) settle_unless_on(current_stream(c10::Device(c10::kCUDA)));
}

int64_t count() {
  return per_process<Reads>().count;
}

}  // namespace dropcast::early_reads
