// The weight cache's bookkeeping: which entries exist, and which of them are current.
#pragma once

#include <c10/util/flat_hash_map.h>

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "dispatcher/weights/entry.h"
#include "dispatcher/weights/weight_cache.h"
#include "support/forks.h"

namespace dropcast::weight_cache {

// Freeing a tensor can take Python's lock, and a thread with that lock can be waiting for ours. So
// nothing is allocated on a device, cast or freed while the mutex is held.
class Registry {
 public:
  using Entries = std::vector<std::shared_ptr<Entry>>;

  static Registry& instance();

  // A promise to fill an entry, which is void if a source is written to in the meantime.
  struct Refill {
    std::shared_ptr<Entry> entry;
    uint64_t generation;
    Copy copy;
  };

  struct Lookup {
    Copy copy;  // the current one, on a hit
    std::optional<c10::Stream> filled_on;
    std::vector<Refill> refills;  // on a miss: these weights first, then other stale ones
    bool is_new = false;
  };

  // Has neither a copy nor refills if the entry is retired, or if `byte_limit` leaves no room.
  Lookup look_up(at::TensorList weights, const Packing& packing, c10::ScalarType dtype,
                 c10::Stream stream, int64_t byte_limit);
  // For the plain bf16 copies of these weights that are in use, or null entries. Each is now stale,
  // and its promise has the old buffer if there was one.
  std::vector<Refill> take_for_update(at::TensorList weights, c10::Stream stream);
  // Once the work that fills them has been launched on the stream.
  void publish(std::vector<Refill>& refills, c10::Stream stream, bool is_from_update);

  // Takes no lock, and may say yes by mistake.
  bool may_watch(const c10::StorageImpl* storage) const;
  void invalidate(c10::ArrayRef<const c10::StorageImpl*> storages, bool finish_later);
  // The sources of entries whose memory is gone.
  std::vector<c10::Storage> freed_sources();
  // Other streams may not have waited for this one when they next miss.
  void refill_early_only_on(c10::Stream stream);
  void expire(bool trainable_only);
  // For when memory is short. Returns the entries that had a copy.
  Entries drop_copies(c10::Device device);
  // Never fills the largest again, up to half of their bytes.
  void retire_half(Entries entries);

  Statistics statistics();

 private:
  using Garbage = std::vector<Copy>;
  using EntrySet = ska::flat_hash_set<Entry*>;  // each weight passes through them at each step

  Registry() = default;
  static constexpr unsigned kBucketBits = 16;
  static size_t bucket_of(const c10::StorageImpl* storage);
  std::shared_ptr<Entry> add(at::TensorList weights, const Packing& packing, c10::ScalarType dtype,
                             int64_t byte_limit);
  void remove(Entry& entry);
  void make_stale(Entry& entry, Garbage& garbage);
  void take_pending(const Entry& like, c10::Stream stream, std::vector<Refill>& refills);

  ForkSafeMutex mutex_;
  std::unordered_map<const c10::StorageImpl*, std::unordered_set<Entry*>> by_storage_;
  std::array<std::atomic<uint32_t>, size_t{1} << kBucketBits> watch_counts_{};
  EntrySet pending_;  // stale, and used since they were last filled
  EntrySet current_;
  EntrySet trainable_;  // a subset of current_
  std::unordered_map<c10::Device, int64_t> reserved_;
  uint64_t entries_added_ = 0;
  Statistics statistics_;
};

}  // namespace dropcast::weight_cache
