// Plans the launches that compute one pending value, and picks the others that they store as well.
#pragma once

#include <vector>

#include "dispatcher/lazy/graph.h"
#include "dispatcher/lazy/tracer.h"

namespace dropcast::lazy {

class Planner {
 public:
  explicit Planner(Graph& graph) : graph_(graph) {}

  // Returns a value that has to run first, or null if the plan is made. With `may_keep`, other
  // values stay pending if they are cheap.
  Value* plan(Value& root, bool may_keep);

  // More than one if the root has pieces.
  std::vector<Trace>& traces() { return traces_; }
  const std::vector<Value*>& computed() const { return pending_; }
  const std::vector<Value*>& written() const { return written_; }

  // Whether the value takes no more memory, and no more reading, pending than computed.
  bool is_cheap(const Value& value) const;

 private:
  Value* trace_regions(Value& root);
  void note_visits();
  void choose_written(Value& root, bool may_keep);
  bool is_in_plan(const Value& value) const { return value.notes.plan == number_; }
  bool is_needed_later(const Value& value) const;
  Value* find_endangered_reader() const;

  Graph& graph_;
  uint64_t number_ = 0;
  // Members for their capacity.
  std::vector<Region> regions_;
  std::vector<Trace> traces_;
  std::vector<Value*> pending_;  // operands before their readers
  std::vector<Value*> written_;
};

}  // namespace dropcast::lazy
