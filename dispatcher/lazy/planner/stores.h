// Decides which of the nodes that a launch computes are written to memory.
#pragma once

#include "dispatcher/lazy/planner/schedule.h"
#include "dispatcher/lazy/planner/tracer.h"

namespace dropcast::lazy {

struct Stores {
  std::vector<Fate> fates;
  std::vector<NodeIndex> stored;  // the root is the first
  std::vector<int> whole_visits;  // for each node, one that meets each element once, or else -1
};

// It also adds the stores to the traces.
Stores choose_stores(const Snapshot& snapshot, std::vector<Trace>& traces);

// A thread may overwrite only the places that it alone reads. A reader of other places is older
// than the write, so running it first leads to no circle.
std::optional<RunFirst> find_overwritten_read(const Snapshot& snapshot,
                                              const std::vector<Trace>& traces,
                                              const Stores& stores);

// Whether the node takes no more memory, and no more reading, pending than computed. `fates` says
// which others are about to be stored, and may be empty.
bool is_cheap(const Snapshot& snapshot, NodeIndex index, std::span<const Fate> fates = {});

}  // namespace dropcast::lazy
