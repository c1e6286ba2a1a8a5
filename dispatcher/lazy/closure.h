// A pending value and all that it rests on, both as the graph's values and as a snapshot.
#pragma once

#include "dispatcher/lazy/graph.h"
#include "dispatcher/lazy/planner/schedule.h"

namespace dropcast::lazy {

// One object serves each flush in turn, so that it allocates nothing.
class Closure {
 public:
  explicit Closure(Graph& graph) : graph_(graph) {}

  // With `may_keep`, cheap values may stay pending. It all holds until the graph changes.
  void collect(Value& root, bool may_keep);

  const Snapshot& snapshot() const { return snapshot_; }
  Value& value_of(NodeIndex node) const { return *values_[node]; }
  // The addresses of results are still to be filled in.
  SlotValues& slots() { return slots_; }

  // Memory may be overwritten only if nothing that stays pending reads it. Returns such a reader,
  // or what it is a step towards, or else null.
  Value* reader_to_run_before(const Schedule& schedule) const;

 private:
  bool contains(const Value& value) const { return value.snapshot == number_; }
  void add(Value& value, bool may_keep);
  void add_address(uintptr_t address);
  void move_to_slots(Node& node);
  const Value* overwritten_by(const Value& writer) const;

  Graph& graph_;
  uint64_t number_ = 0;
  Snapshot snapshot_;
  SlotValues slots_;
  std::vector<Value*> values_;
};

}  // namespace dropcast::lazy
