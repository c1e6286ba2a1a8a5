#include "dispatcher/state/exposed_memory.h"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "dispatcher/internals/address_hash.h"
#include "kernels/forks.h"
#include "kernels/raw_tensor.h"

namespace dropcast {
namespace {

class ExposedStorages {
 public:
  void add(const c10::Storage& storage, uint64_t capture) {
    const std::lock_guard lock(mutex_);
    if (all_.size() >= next_sweep_) sweep();
    const c10::StorageImpl* const key = storage.unsafeGetStorageImpl();
    if (all_.emplace(key, Exposure{storage.getWeakStorageImpl(), capture}).second) ++count_of(key);
  }

  std::optional<uint64_t> find(const c10::StorageImpl* key) {
    if (count_of(key).load(std::memory_order_acquire) == 0) return std::nullopt;
    const std::lock_guard lock(mutex_);
    const auto found = all_.find(key);
    return found == all_.end() ? std::nullopt : std::optional(found->second.capture);
  }

 private:
  struct Exposure {
    c10::weak_intrusive_ptr<c10::StorageImpl> storage;  // keeps the address from being used again
    uint64_t capture;
  };

  static constexpr unsigned kBucketBits = 12;
  std::atomic<uint32_t>& count_of(const c10::StorageImpl* key) {
    return counts_[address_hash(key, kBucketBits)];
  }

  void sweep() {
    std::erase_if(all_, [&](const auto& each) {
      const bool is_dead = each.second.storage.expired();
      if (is_dead) --count_of(each.first);
      return is_dead;
    });
    next_sweep_ = 2 * all_.size() + 64;
  }

  kernels::ForkSafeMutex mutex_;
  std::unordered_map<const c10::StorageImpl*, Exposure> all_;
  std::array<std::atomic<uint32_t>, size_t{1} << kBucketBits> counts_{};  // spare most the lock
  size_t next_sweep_ = 0;
};

// Never destroyed, since tensors outlive static destruction.
ExposedStorages& exposed_storages() {
  static auto* const storages = new ExposedStorages;
  return *storages;
}

ExposedStorages& addressed_storages() {
  static auto* const storages = new ExposedStorages;
  return *storages;
}

}  // namespace

void note_address_taken(const c10::Storage& storage) {
  addressed_storages().add(storage, 0);
}

bool is_address_taken(const c10::Storage& storage) {
  return addressed_storages().find(storage.unsafeGetStorageImpl()).has_value();
}

void expose(const c10::Storage& storage, uint64_t capture) {
  exposed_storages().add(storage, capture);
}

std::optional<uint64_t> exposure_of(const c10::Storage& storage) {
  if (!kernels::is_private(storage)) return 0;
  return exposed_storages().find(storage.unsafeGetStorageImpl());
}

}  // namespace dropcast
