// What one flush has to compute, as a plain value: a pending result and all that it rests on.
//
// It holds no address and no number of the job's. Those are its `SlotValues`, and it has only their
// slots. So the same work on other tensors, or with another learning rate, is an equal snapshot.
#pragma once

#include <span>
#include <vector>

#include "dispatcher/lazy/planner/operation.h"

namespace dropcast::lazy {

// A node's place in its snapshot.
using NodeIndex = int32_t;
constexpr NodeIndex kNoNode = -1;

struct Input {
  NodeIndex node;  // none for a number
  int32_t word;    // a number's slot
  codegen::Type type;
  View view;
  int32_t end;  // of a piece, along the dimension that is joined

  bool operator==(const Input&) const = default;
};

struct Node : Description {
  int64_t bytes = 0;
  int32_t first_input = 0;
  int32_t inputs = 0;
  // The slot of its memory. Those of a SegmentSums' keys, order and target follow it, and so does
  // that of a MatrixProduct's flag.
  int32_t address = 0;
  int32_t first_word = 0;           // the slot where a RandomMask's draws begin
  int32_t depth = 0;                // of the longest chain of pending nodes below it
  int32_t readers = 0;              // in the snapshot, once for each of their inputs
  NodeIndex overwritten = kNoNode;  // what its memory holds now, if any node reads that
  bool overwrites = false;
  bool is_awaited = false;         // by a storage of the job's
  bool is_wanted = false;          // by this flush or an earlier one
  bool has_other_readers = false;  // outside the snapshot
  bool is_backed = false;
  bool is_superseded = false;  // a pending value is to overwrite its memory
  bool may_stay = false;       // pending, if it is cheap

  bool is_needed_outside() const { return is_awaited || is_wanted || has_other_readers; }
  bool operator==(const Node&) const = default;
};

struct Snapshot {
  std::vector<Node> nodes;  // operands before their readers, so the root is the last
  std::vector<Input> inputs;
  std::vector<uint8_t> alignments;  // of the address in each slot, in bytes
  bool is_on_gpu = false;

  NodeIndex root() const { return static_cast<NodeIndex>(nodes.size()) - 1; }
  NodeIndex index_of(const Node& node) const {
    return static_cast<NodeIndex>(&node - nodes.data());
  }
  std::span<const Input> inputs_of(const Node& node) const {
    return std::span(inputs).subspan(node.first_input, node.inputs);
  }
  bool operator==(const Snapshot&) const = default;
};

// What fills a snapshot's slots.
struct SlotValues {
  std::vector<uintptr_t> addresses;
  std::vector<uint32_t> words;
};

}  // namespace dropcast::lazy
