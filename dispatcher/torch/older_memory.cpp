#include "dispatcher/torch/older_memory.h"

#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/util/flat_hash_map.h>

#include <atomic>
#include <mutex>

#include "dispatcher/torch/patches.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/forks.h"

namespace dropcast::internals {
namespace {

using Allocate = c10::DataPtr(c10::Allocator*, size_t);

bool replace_allocate(c10::Allocator& allocator, Allocate*& original, Allocate* replacement) {
  return Patch("allocators")
      .record(replace_virtual(*reinterpret_cast<void***>(&allocator), &c10::Allocator::allocate,
                              original, replacement));
}

// New memory on the CPU gets another deleter, which does the same.
Allocate* allocate_on_cpu = nullptr;
std::atomic<c10::DeleterFnPtr> older_deleter{nullptr};

void delete_newer(void* context) {
  older_deleter.load(std::memory_order_relaxed)(context);
}

c10::DataPtr allocate_newer_on_cpu(c10::Allocator* allocator, size_t bytes) {
  c10::DataPtr memory = allocate_on_cpu(allocator, bytes);
  std::ignore = memory.compare_exchange_deleter(older_deleter, delete_newer);
  return memory;
}

// CUDA's allocator knows its own memory by the deleter, so there the new addresses are listed. None
// need be taken off the list: older memory that is still alive has never been handed out again.
struct NewerAddresses {
  ForkSafeMutex mutex;
  ska::flat_hash_set<const void*> all;
};
Allocate* allocate_on_gpu = nullptr;
std::atomic<NewerAddresses*> newer_on_gpu{nullptr};  // null if there can be no older memory

c10::DataPtr allocate_newer_on_gpu(c10::Allocator* allocator, size_t bytes) {
  c10::DataPtr memory = allocate_on_gpu(allocator, bytes);
  NewerAddresses& newer = *newer_on_gpu;
  const std::lock_guard lock(newer.mutex);
  newer.all.insert(memory.get());
  return memory;
}

}  // namespace

void mark_memory_as_older() {
  c10::Allocator& cpu = allocator_of(c10::kCPU);
  older_deleter = cpu.raw_deleter();
  if (older_deleter != nullptr) replace_allocate(cpu, allocate_on_cpu, allocate_newer_on_cpu);

  // ATen keeps the first hooks that it finds, so it must not be asked before CUDA's are loaded.
  if (!at::CUDAHooksRegistry()->Has("CUDAHooks")) return;
  auto* const gpu = dynamic_cast<c10::DeviceAllocator*>(&allocator_of(c10::kCUDA));
  if (gpu == nullptr || !gpu->initialized()) return;
  newer_on_gpu = new NewerAddresses;
  replace_allocate(*gpu, allocate_on_gpu, allocate_newer_on_gpu);
}

bool is_older_memory(const c10::Storage& storage) {
  const c10::DataPtr& memory = storage.unsafeGetStorageImpl()->_mutable_data_ptr_no_checks();
  if (memory.get() == nullptr) return false;
  if (memory.device().is_cpu()) return memory.get_deleter() == older_deleter;
  NewerAddresses* const newer = newer_on_gpu;
  if (newer == nullptr) return false;
  const std::lock_guard lock(newer->mutex);
  return newer->all.count(memory.get()) == 0;
}

}  // namespace dropcast::internals
