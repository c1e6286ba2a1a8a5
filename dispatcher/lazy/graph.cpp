#include "dispatcher/lazy/graph.h"

#include <algorithm>

#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/storage_barrier.h"
#include "policies/fusible.h"
#include "support/invariant.h"

namespace dropcast::lazy {
namespace {

c10::DataPtr& pointer_in(c10::StorageImpl* storage) {
  return storage->_mutable_data_ptr_no_checks();
}

c10::StorageImpl* storage_awaiting(const Value& value) {
  return value.owner ? value.owner->_unsafe_get_target() : value.memory.unsafeGetStorageImpl();
}

// What has been stored no longer counts towards the chains that rested on it.
void shorten_chains_after(const Value& value) {
  for (Value* const reader : value.readers) {
    int depth = 0;
    int generation = 0;
    for (const Operand& operand : reader->operands) {
      const Value* const source = operand.value;
      if (source == nullptr || !source->is_pending()) continue;
      depth = std::max(depth, source->depth + 1);
      generation = std::max(generation, source->generation + (source->is_kept ? 1 : 0));
    }
    if (depth >= reader->depth && generation >= reader->generation) continue;
    reader->depth = depth;
    reader->generation = std::min(reader->generation, generation);
    shorten_chains_after(*reader);
  }
}

}  // namespace

void* address_of(const c10::Storage& storage) {
  return pointer_in(storage.unsafeGetStorageImpl()).get();
}

Graph::Pin::~Pin() {
  if (value_ == nullptr) return;
  --value_->pins;
  graph_->release(*value_);
}

Graph::Contents Graph::contents_of(const c10::StorageImpl* storage) const {
  const auto found = contents_.find(storage);
  return found == contents_.end() ? Contents() : found->second;
}

void Graph::set_contents(c10::StorageImpl* storage, Contents contents) {
  const bool is_known = contents.pending != nullptr || contents.in_memory != nullptr;
  is_known ? void(contents_[storage] = contents) : void(contents_.erase(storage));
  if (contents.in_memory != nullptr)
    contents.in_memory->is_superseded = contents.pending != nullptr;
  const bool is_empty = contents.pending != nullptr && contents.pending->owner;
  const bool is_sealed =
      contents.pending == nullptr && contents.in_memory != nullptr && contents.in_memory->is_sealed;
  internals::set_guarding(
      *storage, {.is_empty = is_empty, .is_watched = is_known && !is_empty && !is_sealed});
}

void Graph::back(Value& copy, const c10::Storage& backing) {
  copy.backing = backing;
  move_to(backed, copy);
  // Some kernels ask for a pointer to write through, and only read.
  copy.operands[0].value->is_sealed = true;
  set_contents(backing.unsafeGetStorageImpl(), contents_of(backing.unsafeGetStorageImpl()));
}

void Graph::end_backing(Value& backed_value) {
  const c10::Storage backing = std::move(backed_value.backing);
  move_to(young, backed_value);
}

Value& Graph::current_value(const c10::Storage& storage, bool ticks) {
  const Contents contents = contents_of(storage.unsafeGetStorageImpl());
  if (contents.pending != nullptr) return *contents.pending;
  if (contents.in_memory != nullptr) return *contents.in_memory;
  auto* const input = new Value(InMemory(), storage.device());
  input->memory = storage;
  set_contents(storage.unsafeGetStorageImpl(), {nullptr, input});
  if (ticks) clock_ += ticks_of_input(input->bytes(), memory_bytes(input->device));
  return *input;
}

Graph::Pin Graph::add(std::unique_ptr<Value> value, c10::ArrayRef<const c10::Storage*> sources,
                      bool ticks) {
  Pin added(*this, *value.release());
  added->sequence = ++values_added_;
  added->waits_before = waits;
  added->born = std::numeric_limits<int64_t>::max();
  for (size_t i = 0; i < sources.size(); ++i) {
    if (sources[i] != nullptr) added->operands[i].value = &current_value(*sources[i], ticks);
    if (added->operands[i].value == nullptr) continue;
    Value& source = *added->operands[i].value;
    source.readers.push_back(&*added);
    added->holds_large_input |=
        source.bands() != nullptr ||
        (added->is<Pointwise>() && is_input_too_large_to_hold(source.bytes(), added->bytes()));
    added->rests_on_16_bits |= source.rests_on_16_bits || size_of(added->operands[i].type) == 2;
    if (!source.is_pending()) continue;
    added->depth = std::max(added->depth, source.depth + 1);
    added->generation = std::max(added->generation, source.generation + (source.is_kept ? 1 : 0));
    if (!source.is_kept && !source.is_backed()) added->born = std::min(added->born, source.born);
  }
  added->born = std::min(added->born, clock_);
  has_large_inputs_held_ |= added->holds_large_input;
  if (added->bands() != nullptr) band_sums.push_back(&*added);
  return added;
}

c10::Storage Graph::await_in_new_storage(Value& value, c10::DeleterFnPtr on_drop) {
  c10::Storage storage(c10::Storage::use_byte_size_t(), value.bytes(),
                       c10::DataPtr(nullptr, value.device), &allocator_of(value.device),
                       /*resizable=*/true);
  c10::StorageImpl* const empty = storage.unsafeGetStorageImpl();
  pointer_in(empty) = c10::DataPtr(nullptr, empty, on_drop, value.device);
  value.owner = storage.getWeakStorageImpl();
  move_to(young, value);
  set_contents(empty, {&value, nullptr});
  return storage;
}

void Graph::await_in_place(Value& value, const c10::Storage& storage) {
  const auto [earlier, in_memory] = contents_of(storage.unsafeGetStorageImpl());
  if (earlier != nullptr && earlier->owner) {
    value.owner = std::exchange(earlier->owner, std::nullopt);
  } else {
    value.memory = storage;
    earlier == nullptr ? count_overwrites(1) : void(earlier->memory = {});
  }
  move_to(young, value);
  set_contents(storage.unsafeGetStorageImpl(), {&value, in_memory});
  if (earlier == nullptr) return;
  const c10::Storage backing =
      std::move(earlier->backing);  // freed last, since that comes back here
  unlist(*earlier);
  release(*earlier);
}

void Graph::abandon(Value& awaited) {
  const c10::Storage backing =
      std::move(awaited.backing);  // freed last, since that comes back here
  c10::StorageImpl* const storage = storage_awaiting(awaited);
  set_contents(storage, {nullptr, contents_of(storage).in_memory});
  if (awaited.overwrites()) count_overwrites(-1);
  awaited.owner.reset();
  awaited.memory = {};
  unlist(awaited);
  release(awaited);
}

void Graph::abandon_if_unwanted(Value& value) {
  if (!value.overwrites()) return;
  const size_t ours = contents_of(storage_awaiting(value)).in_memory == nullptr ? 1 : 2;
  if (value.memory.use_count() == ours) abandon(value);
}

void* Graph::Result::address() const {
  return fresh ? fresh.get() : address_of(storage);
}

Graph::Result Graph::make_room_for(Value& value) {
  Result result{Pin(*this, value), value.memory, {}};
  if (value.owner) {
    result.storage = value.owner->lock();
    // Another thread has dropped it, and waits for the lock.
    if (!result.storage) abandon(value);
  }
  if (!result.storage) {
    result.storage = allocate(value.device, value.bytes(), c10::kByte);
  } else if (value.owner) {
    result.fresh = result.storage.allocator()->allocate(value.bytes());
  }
  return result;
}

void Graph::commit(Result& result) {
  Value& value = *result.value;
  c10::StorageImpl* const storage = result.storage.unsafeGetStorageImpl();
  const bool overwrote = value.overwrites();
  if (value.owner) {
    pointer_in(storage).release_context();  // it is not being dropped
    pointer_in(storage) = std::move(result.fresh);
    value.owner.reset();
  }
  unlist(value);
  if (value.bands() != nullptr) std::erase(band_sums, &value);
  value.operation = InMemory();
  value.memory = result.storage;
  set_contents(storage, {nullptr, &value});
  if (overwrote) count_overwrites(-1);
  unlink_operands(value);
  shorten_chains_after(value);
}

void Graph::unlink_operands(Value& value) {
  if (value.bands() != nullptr) std::erase(band_sums, &value);
  for (const Operand& operand : value.operands) {
    if (operand.value == nullptr) continue;
    auto& readers = operand.value->readers;
    // The newest values run first, so the search is short.
    readers.erase(std::find(readers.rbegin(), readers.rend(), &value).base() - 1);
    release(*operand.value);
  }
  value.operands.clear();
}

void Graph::release(Value& value) {
  if (value.pins > 0 || value.is_awaited() || !value.readers.empty()) return;
  if (std::exchange(value.is_owed, false) && !(has_lost_gpu_ && value.device.is_cuda())) {
    dropped.emplace_back(*this, value);
    return;
  }
  const std::unique_ptr<Value> ended(&value);
  unlink_operands(value);
  c10::StorageImpl* const storage = value.memory.unsafeGetStorageImpl();
  if (storage == nullptr) return;
  const Contents contents = contents_of(storage);
  if (contents.in_memory == &value) set_contents(storage, {contents.pending, nullptr});
}

void Graph::move_to(std::list<Value*>& list, Value& awaited) {
  if (&list == &young) {
    earliest_birth_ = young.empty() ? awaited.born : std::min(earliest_birth_, awaited.born);
  }
  if (awaited.list == nullptr) {
    awaited.place = list.insert(list.end(), &awaited);
  } else {
    list.splice(list.end(), *awaited.list, awaited.place);
  }
  awaited.list = &list;
  awaited.is_kept = &list == &kept;
}

void Graph::unlist(Value& value) {
  if (value.list != nullptr) std::exchange(value.list, nullptr)->erase(value.place);
}

void Graph::set_gpu_work_aside() {
  const auto is_on_gpu = [&](const Value* value) {
    has_lost_gpu_ |= value->device.is_cuda();
    return value->device.is_cuda();
  };
  for (std::list<Value*>* const list : {&young, &due, &kept, &backed}) {
    for (auto next = list->begin(); next != list->end();) {
      if (Value* const value = *next++; is_on_gpu(value)) move_to(set_aside_, *value);
    }
  }
  std::erase_if(band_sums, is_on_gpu);
  // Their pins stay, since freeing a value may call CUDA or Python, which a fork's handler cannot.
  for (auto next = dropped.begin(); next != dropped.end();) {
    if (const auto each = next++; is_on_gpu(&**each))
      kept_pins_.splice(kept_pins_.end(), dropped, each);
  }
}

void Graph::note_other_operator() {
  clock_ += kTicksOfOperator;
  if (!std::exchange(has_large_inputs_held_, false)) return;
  for (auto next = young.begin(); next != young.end();) {
    if (Value& value = **next++; value.holds_large_input) move_to(due, value);
  }
}

void Graph::move_old_to_due() {
  if (clock_ - earliest_birth_ <= kPatience) return;
  earliest_birth_ = clock_;
  for (auto next = young.begin(); next != young.end();) {
    Value& value = **next++;
    if (clock_ - value.born > kPatience) {
      move_to(due, value);
    } else {
      earliest_birth_ = std::min(earliest_birth_, value.born);
    }
  }
}

void Graph::count_overwrites(int change) {
  overwrites_ += change;
  DROPCAST_ASSERT(overwrites_ >= 0);
  internals::hold_back_watched(overwrites_ > 0);
}

}  // namespace dropcast::lazy
