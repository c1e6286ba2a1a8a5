#include "dispatcher/weights/registry.h"

#include <algorithm>

#include "dispatcher/state/attachment.h"
#include "dispatcher/state/own_waits.h"
#include "dispatcher/torch/address_hash.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/invariant.h"

namespace dropcast::weight_cache {
namespace {

// Slices of one weight, as in attention's in_proj_weight or a slimmable network.
constexpr size_t kMostEntriesPerWeight = 16;

// For a loop that changes the set.
std::vector<Entry*> listed(const ska::flat_hash_set<Entry*>& entries) {
  return {entries.begin(), entries.end()};
}

}  // namespace

// Entries belong to their weight, so that a dropped model frees its copies at once.
struct OwnedEntries {
  Registry::Entries entries;
};

Registry& Registry::instance() {
  static auto* const registry = new Registry;  // weights outlive static destruction
  return *registry;
}

size_t Registry::bucket_of(const c10::StorageImpl* storage) {
  return address_hash(storage, kBucketBits);
}

bool Registry::may_watch(const c10::StorageImpl* storage) const {
  return watch_counts_[bucket_of(storage)].load(std::memory_order_acquire) != 0;
}

Registry::Lookup Registry::look_up(at::TensorList weights, const Packing& packing,
                                   c10::ScalarType dtype, c10::Stream stream, int64_t byte_limit) {
  const uint64_t stamp = Entry::stamp_of(weights);
  const bool trainable = std::any_of(weights.begin(), weights.end(), [](const at::Tensor& weight) {
    return base_of(weight).requires_grad();
  });
  Entries evicted;
  Garbage garbage;
  Lookup result;
  const std::lock_guard lock(mutex_);
  auto* const owner = attach(base_of(weights[0]), &Attachment::weight);
  if (owner == nullptr) return result;
  Entries& entries = owner->entries;
  auto found = std::find_if(entries.begin(), entries.end(), [&](const auto& entry) {
    return entry->is_for(weights, packing, dtype);
  });
  if (found == entries.end()) {
    std::shared_ptr<Entry> added = add(weights, packing, dtype, byte_limit);
    if (!added) return result;
    for (auto old = entries.begin(); old != entries.end();) {
      const bool evict = !(*old)->sources_alive() || entries.size() >= kMostEntriesPerWeight;
      if (evict) evicted.push_back(std::move(*old));
      old = evict ? entries.erase(old) : old + 1;
    }
    result.is_new = true;
    found = entries.insert(entries.end(), std::move(added));
  }

  Entry& entry = **found;
  if (entry.state.retired) return result;
  if (entry.state.copy.buffer && entry.state.copy.stamp == stamp) {
    // Or an expiry would pass it by.
    DROPCAST_ASSERT(current_.count(&entry) == 1);
    ++statistics_.hits;
    result.copy = entry.state.copy;
    result.filled_on = entry.state.stream;
  } else {
    make_stale(entry, garbage);
    pending_.erase(&entry);
    result.refills.push_back({*found, entry.state.generation, {}});
    take_pending(entry, stream, result.refills);
  }
  entry.state.used = true;
  // A weight that was frozen when it was cached may have been thawed since.
  if (trainable && !entry.state.trainable && result.copy.buffer) trainable_.insert(&entry);
  entry.state.trainable = trainable;
  return result;
}

// Only weights that were last written on this stream: the job may not yet have waited for others.
void Registry::take_pending(const Entry& like, c10::Stream stream, std::vector<Refill>& refills) {
  for (Entry* entry : listed(pending_)) {
    if (entry->dtype() != like.dtype() || entry->state.stream != stream) continue;
    if (std::shared_ptr<Entry> alive = entry->weak_from_this().lock()) {
      refills.push_back({std::move(alive), entry->state.generation, {}});
    }
    pending_.erase(entry);
  }
  // The set's order differs from step to step, and the copies' addresses would too.
  std::ranges::sort(refills.begin() + 1, refills.end(), {},
                    [](const Refill& each) { return each.entry->state.number; });
}

std::vector<Registry::Refill> Registry::take_for_update(at::TensorList weights,
                                                        c10::Stream stream) {
  std::vector<Refill> refills(weights.size());
  Garbage garbage;
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < weights.size(); ++i) {
    const OwnedEntries* const owner = attached(base_of(weights[i]), &Attachment::weight);
    if (owner == nullptr) continue;
    const Packing plain{{0}, weights[i].numel()};
    const auto found = std::ranges::find_if(owner->entries, [&](const auto& entry) {
      return entry->is_for(weights[i], plain, c10::kBFloat16);
    });
    if (found == owner->entries.end() || (*found)->state.retired) continue;
    Entry& entry = **found;
    const Copy old = entry.state.stream == stream ? entry.state.copy : Copy();
    make_stale(entry, garbage);
    if (pending_.erase(&entry) > 0) refills[i] = {*found, entry.state.generation, old};
  }
  return refills;
}

void Registry::publish(std::vector<Refill>& refills, c10::Stream stream, bool is_from_update) {
  const auto is_filled = [](const Refill& each) { return static_cast<bool>(each.copy.buffer); };
  std::shared_ptr<StreamEvent> ready;
  if (stream.device().is_cuda() && std::ranges::any_of(refills, is_filled)) {
    const OwnWaits no_flush;
    ready = std::make_shared<StreamEvent>(stream);
  }
  const std::lock_guard lock(mutex_);
  for (Refill& refill : refills) {
    if (!is_filled(refill)) continue;
    refill.copy.ready = ready;
    Entry& entry = *refill.entry;
    DROPCAST_ASSERT(static_cast<int64_t>(refill.copy.buffer.nbytes()) >= entry.bytes());
    ++statistics_.recasts;
    // An update's own write has come since its promise.
    if ((entry.state.generation != refill.generation && !is_from_update) || entry.state.copy.buffer)
      continue;
    entry.state.copy = std::move(refill.copy);
    entry.state.stream = stream;
    current_.insert(&entry);
    if (entry.state.trainable && !is_from_update) trainable_.insert(&entry);
    statistics_.bytes += entry.bytes();
  }
}

std::shared_ptr<Entry> Registry::add(at::TensorList weights, const Packing& packing,
                                     c10::ScalarType dtype, int64_t byte_limit) {
  auto entry = std::make_unique<Entry>(weights, packing, dtype);
  const auto storages = entry->storages();
  int64_t& reserved = reserved_[entry->device()];
  DROPCAST_ASSERT(reserved >= 0 && statistics_.bytes >= 0);
  if (reserved + entry->bytes() > byte_limit) return nullptr;
  reserved += entry->bytes();
  entry->state.number = ++entries_added_;
  for (const c10::StorageImpl* storage : storages) {
    by_storage_[storage].insert(entry.get());
    ++watch_counts_[bucket_of(storage)];
  }
  return {entry.release(), [this](Entry* dead) {
            remove(*dead);
            delete dead;
          }};
}

void Registry::remove(Entry& entry) {
  Garbage garbage;
  const std::lock_guard lock(mutex_);
  make_stale(entry, garbage);
  pending_.erase(&entry);
  reserved_[entry.device()] -= entry.bytes();
  for (const c10::StorageImpl* storage : entry.storages()) {
    --watch_counts_[bucket_of(storage)];
    auto& entries = by_storage_[storage];
    entries.erase(&entry);
    if (entries.empty()) by_storage_.erase(storage);
  }
}

void Registry::make_stale(Entry& entry, Garbage& garbage) {
  ++entry.state.generation;
  if (std::exchange(entry.state.used, false)) pending_.insert(&entry);
  if (current_.erase(&entry) == 0) return;
  trainable_.erase(&entry);
  statistics_.bytes -= entry.bytes();
  garbage.push_back(std::exchange(entry.state.copy, {}));
}

void Registry::invalidate(c10::ArrayRef<const c10::StorageImpl*> storages, bool finish_later) {
  Garbage garbage;
  const std::lock_guard lock(mutex_);
  for (const c10::StorageImpl* storage : storages) {
    const auto found = by_storage_.find(storage);
    if (found == by_storage_.end()) continue;
    for (Entry* entry : found->second) {
      make_stale(*entry, garbage);
      entry->state.stream = current_stream(entry->device());
      if (finish_later) pending_.erase(entry);
    }
  }
}

std::vector<c10::Storage> Registry::freed_sources() {
  std::vector<c10::Storage> sources;
  {
    const std::lock_guard lock(mutex_);
    // Stale ones too: asking for a storage in order to free it counts as a write.
    for (const auto& [storage, entries] : by_storage_) (*entries.begin())->add_sources_to(sources);
  }
  std::erase_if(sources, [](const c10::Storage& each) { return !each || each.nbytes() != 0; });
  return sources;
}

void Registry::refill_early_only_on(c10::Stream stream) {
  const std::lock_guard lock(mutex_);
  for (Entry* entry : listed(pending_)) {
    if (entry->state.stream != stream) pending_.erase(entry);
  }
}

void Registry::expire(bool trainable_only) {
  Garbage garbage;
  const std::lock_guard lock(mutex_);
  for (Entry* entry : listed(trainable_only ? trainable_ : current_)) {
    make_stale(*entry, garbage);
  }
}

Registry::Entries Registry::drop_copies(c10::Device device) {
  Entries dropped;
  Garbage garbage;
  const std::lock_guard lock(mutex_);
  for (Entry* entry : listed(current_)) {
    if (entry->device() != device) continue;
    make_stale(*entry, garbage);
    pending_.erase(entry);  // or the next miss would ask for all of their memory at once
    if (auto alive = entry->weak_from_this().lock()) dropped.push_back(std::move(alive));
  }
  return dropped;
}

void Registry::retire_half(Entries entries) {
  std::sort(entries.begin(), entries.end(),
            [](const auto& a, const auto& b) { return a->bytes() > b->bytes(); });
  int64_t excess = 0;
  for (const auto& entry : entries) excess += entry->bytes() / 2;
  const std::lock_guard lock(mutex_);
  for (auto next = entries.begin(); next != entries.end() && excess > 0; ++next) {
    (*next)->state.retired = true;
    excess -= (*next)->bytes();
  }
}

Statistics Registry::statistics() {
  const std::lock_guard lock(mutex_);
  return statistics_;
}

}  // namespace dropcast::weight_cache
