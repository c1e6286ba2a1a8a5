#include "dispatcher/state/exposed_memory.h"

#include <array>
#include <atomic>
#include <mutex>
#include <unordered_map>

#include "dispatcher/torch/address_hash.h"
#include "dispatcher/torch/older_memory.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/forks.h"

namespace dropcast {
namespace {

class ExposedStorages {
 public:
  void add(const c10::Storage& storage) {
    const std::lock_guard lock(mutex_);
    if (all_.size() >= next_sweep_) sweep();
    const c10::StorageImpl* const key = storage.unsafeGetStorageImpl();
    if (all_.emplace(key, storage.getWeakStorageImpl()).second) ++count_of(key);
  }

  bool has(const c10::StorageImpl* key) {
    if (count_of(key).load(std::memory_order_acquire) == 0) return false;
    const std::lock_guard lock(mutex_);
    return all_.contains(key);
  }

 private:
  static constexpr unsigned kBucketBits = 12;
  std::atomic<uint32_t>& count_of(const c10::StorageImpl* key) {
    return counts_[address_hash(key, kBucketBits)];
  }

  void sweep() {
    std::erase_if(all_, [&](const auto& each) {
      const bool is_dead = each.second.expired();
      if (is_dead) --count_of(each.first);
      return is_dead;
    });
    next_sweep_ = 2 * all_.size() + 64;
  }

  ForkSafeMutex mutex_;
  // The weak reference keeps the key from being used again.
  std::unordered_map<const c10::StorageImpl*, c10::weak_intrusive_ptr<c10::StorageImpl>> all_;
  std::array<std::atomic<uint32_t>, size_t{1} << kBucketBits> counts_{};  // spare most the lock
  size_t next_sweep_ = 0;
};

// Never destroyed, since tensors outlive static destruction.
ExposedStorages& exposed_storages() {
  static auto* const storages = new ExposedStorages;
  return *storages;
}

}  // namespace

void expose(const c10::Storage& storage) {
  exposed_storages().add(storage);
}

bool is_exposed(const c10::Storage& storage) {
  return !is_private(storage) || internals::is_older_memory(storage) ||
         exposed_storages().has(storage.unsafeGetStorageImpl());
}

}  // namespace dropcast
