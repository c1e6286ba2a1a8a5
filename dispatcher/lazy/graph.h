// The pending values, and which storages await or feed them. Its users hold the window's lock.
#pragma once

#include <c10/util/flat_hash_map.h>

#include <memory>

#include "dispatcher/lazy/value.h"

namespace dropcast::lazy {

class Graph {
 public:
  // A value with nobody to await, read or pin it is deleted.
  class Pin {
   public:
    Pin(Graph& graph, Value& value) : graph_(&graph), value_(&value) { ++value.pins; }
    Pin(Pin&& other) noexcept : graph_(other.graph_), value_(std::exchange(other.value_, {})) {}
    ~Pin();
    Value& operator*() const { return *value_; }
    Value* operator->() const { return value_; }

   private:
    Graph* graph_;
    Value* value_;
  };

  // What the storage will hold, and what it holds for earlier readers. Either may be null.
  struct Contents {
    Value* pending = nullptr;
    Value* in_memory = nullptr;
  };
  Contents contents_of(const c10::StorageImpl* storage) const;
  Value* pending_in(const c10::Storage& storage) const {
    return contents_of(storage.unsafeGetStorageImpl()).pending;
  }

  // `sources` has the storage of each operand, or null for a number or one that has its value.
  Pin add(std::unique_ptr<Value> value, c10::ArrayRef<const c10::Storage*> sources, bool ticks);
  // `on_drop` gets the storage's address if it dies while it is empty.
  c10::Storage await_in_new_storage(Value& value, c10::DeleterFnPtr on_drop);
  void await_in_place(Value& value, const c10::Storage& storage);
  // For a copy that an empty storage awaits. `backing` holds its operand, and is now sealed.
  void back(Value& copy, const c10::Storage& backing);
  // It becomes an ordinary pending copy.
  void end_backing(Value& backed);
  void abandon(Value& awaited);
  // Abandons the value if it would overwrite memory that only the window still holds.
  void abandon_if_unwanted(Value& value);

  // Where a value is being computed. `fresh` is for an empty storage.
  struct Result {
    Pin value;
    c10::Storage storage;
    c10::DataPtr fresh;

    void* address() const;
  };
  Result make_room_for(Value& value);
  void commit(Result& result);

  // Awaited values, oldest first. Young ones have yet to be reviewed.
  std::list<Value*> young;
  std::list<Value*> due;
  std::list<Value*> kept;
  std::list<Value*> backed;
  uint64_t waits = 0;  // the job's events and waits so far
  // Pending, and never awaited.
  std::vector<Value*> band_sums;
  // Owed values that nobody awaits or reads any more.
  std::list<Pin> dropped;
  void move_to(std::list<Value*>& list, Value& awaited);

  // In a forked child, which cannot use its parent's GPU and must not try to.
  void set_gpu_work_aside();

  void note_other_operator();
  void move_old_to_due();

 private:
  Value& current_value(const c10::Storage& storage, bool ticks);
  void release(Value& value);
  void unlink_operands(Value& value);
  void unlist(Value& value);
  void set_contents(c10::StorageImpl* storage, Contents contents);
  void count_overwrites(int change);

  ska::flat_hash_map<const c10::StorageImpl*, Contents> contents_;
  // A forked child's share of its parent's work.
  std::list<Value*> set_aside_;
  std::list<Pin> kept_pins_;
  uint64_t values_added_ = 0;
  int64_t clock_ = 0;
  int64_t earliest_birth_ = 0;  // no young value is older
  int overwrites_ = 0;
  bool has_large_inputs_held_ = false;
  bool has_lost_gpu_ = false;
};

void* address_of(const c10::Storage& storage);

}  // namespace dropcast::lazy
