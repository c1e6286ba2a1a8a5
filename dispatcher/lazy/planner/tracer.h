// Follows a snapshot's root back to memory, and writes the tape that computes it.
//
// The kernel runs over a box of the value's elements. Each operand is met through a view of that
// box, so reshapes, slices and broadcasts between pending values cost nothing. Where no view can
// say which element is meant, the tracer asks for another box, or for an operand to run first.
#pragma once

#include <optional>

#include "dispatcher/lazy/planner/snapshot.h"

namespace dropcast::lazy {

// Some of the root's elements, and where they go.
struct Region {
  codegen::Box box;
  View of_root;
};

struct Obstacle {
  enum class Remedy : uint8_t {
    split,    // make two dimensions of `dim`, the inner of size `at`
    cut,      // make two regions, the first with `at` places along `dim`
    add_row,  // of length `at`
    run_first,
  };
  Remedy remedy;
  const Node* node;  // to run first, also if the remedy cannot be had
  int dim = 0;
  int32_t at = 0;
};

struct Visit {
  const Node* node;
  const Node* reader;
  View view;
  codegen::Type type;
  uint8_t result;
  bool is_by_gather = false;  // and so has no result
};

// Until it is lowered, the address of each buffer is an offset in elements.
struct Trace {
  // NOLINTNEXTLINE(modernize-use-equals-default): that would zero 17 KB for each launch
  Trace() {}

  codegen::Tape tape;
  codegen::Bounded<int32_t, codegen::kMaxBuffers> buffer_slots;
  codegen::Bounded<int32_t, codegen::kMaxWords> word_slots;
  codegen::Bounded<Visit, 2 * codegen::kMaxInstructions> visits;  // operands before their readers

  void store(const Visit& visit);
  bool can_store() const { return tape.buffers.room() > 0; }
  // Whether the visit meets each element of its node, in one thread or row only, and in an order
  // that suits the memory.
  bool may_store(const Visit& visit) const;
  bool meet_same_places(const Visit& one, const Visit& other) const;
};

// Whether the node is a product, or a ReLU that is all that reads one. cuBLASLt stores either.
bool is_result_of_product(const Snapshot& snapshot, const Node& node);

// Fills `trace`, which must be new, up to its stores. The root's visit is the last.
std::optional<Obstacle> trace_region(const Snapshot& snapshot, const Region& region, Trace& trace);

}  // namespace dropcast::lazy
