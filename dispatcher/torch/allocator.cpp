#include "dispatcher/torch/allocator.h"

#include <c10/core/CachingDeviceAllocator.h>

#include <atomic>
#include <cstddef>

#include "dispatcher/torch/patches.h"
#include "support/append_only_list.h"
#include "support/forks.h"

namespace dropcast::internals {
namespace {

using Allocate = c10::DataPtr(c10::Allocator*, size_t);

Allocate* original_allocate = nullptr;
AppendOnlyList<MakeRoom>& room_makers = *new AppendOnlyList<MakeRoom>;
AppendOnlyList<void (*)()>& before_emptying = *new AppendOnlyList<void (*)()>;

template <typename Listener>
void add_once(AppendOnlyList<Listener>& listeners, Listener listener) {
  static ForkSafeMutex& mutex = *new ForkSafeMutex;
  const std::lock_guard lock(mutex);
  if (listeners.find([&](Listener each) { return each == listener; }) == nullptr)
    listeners.add(listener);
}

c10::DataPtr allocate_or_retry(c10::Allocator* allocator, size_t bytes) {
  try {
    return original_allocate(allocator, bytes);
  } catch (const c10::OutOfMemoryError&) {
    c10::DataPtr memory;
    const auto try_again = [&] {
      try {
        memory = original_allocate(allocator, bytes);
        return true;
      } catch (const c10::OutOfMemoryError&) {
        return false;
      }
    };
    if (room_makers.find([&](MakeRoom each) { return each(try_again); }) == nullptr) throw;
    return memory;
  }
}

std::atomic<size_t> small_below{0};
std::atomic<void (*)(const void*)> after_small_allocation{nullptr};

c10::DataPtr allocate_and_tell(c10::Allocator* allocator, size_t bytes) {
  c10::DataPtr memory = allocate_or_retry(allocator, bytes);
  if (bytes < small_below) after_small_allocation.load()(memory.get());
  return memory;
}

void (*original_empty)(c10::DeviceAllocator*, c10::MempoolId_t) = nullptr;

void empty_cache(c10::DeviceAllocator* allocator, c10::MempoolId_t pool) {
  if (pool == c10::MempoolId_t()) {  // and not just one pool that has ended
    before_emptying.for_each([](auto* action) { action(); });
  }
  original_empty(allocator, pool);
}

}  // namespace

void call_after_small_allocations(size_t most_bytes, void (*listener)(const void* address)) {
  after_small_allocation = listener;
  small_below = most_bytes + 1;
}

void call_before_emptying(c10::Allocator& allocator, void (*action)()) {
  add_once(before_emptying, action);
  [[maybe_unused]] static const bool installed = [&] {
    auto* const caching = dynamic_cast<c10::DeviceAllocator*>(&allocator);
    return caching != nullptr && Patch("CUDA allocator")
                                     .record(replace_virtual(*reinterpret_cast<void***>(caching),
                                                             &c10::DeviceAllocator::emptyCache,
                                                             original_empty, empty_cache));
  }();
}

std::optional<int64_t> spare_bytes(c10::Allocator& allocator, c10::DeviceIndex device) {
  static std::atomic<const c10::Allocator*> without_counts{nullptr};
  auto* const caching = dynamic_cast<c10::DeviceAllocator*>(&allocator);
  if (caching == nullptr || without_counts == &allocator) return std::nullopt;
  try {
    const auto counts = caching->getDeviceStats(device);
    return counts.reserved_bytes[0].current - counts.allocated_bytes[0].current;
  } catch (const c10::Error&) {  // one that the job has plugged in
    without_counts = &allocator;
    return std::nullopt;
  }
}

bool is_pytorchs(const c10::Allocator& allocator) {
  const std::optional<LoadedLibrary> library = library_at(&typeid(allocator));
  return library && library->path.ends_with("libc10_cuda.so");
}

bool retry_failed_allocations(c10::Allocator& allocator, MakeRoom make_room) {
  add_once(room_makers, make_room);
  static const bool installed = [&] {
    return Patch("CUDA allocator")
        .record(replace_virtual(*reinterpret_cast<void***>(&allocator), &c10::Allocator::allocate,
                                original_allocate, allocate_and_tell));
  }();
  return installed;
}

}  // namespace dropcast::internals
