// Note [Schedules]
//
// A training loop flushes the same few hundred windows at every step, on other tensors. Tracing
// and planning each afresh would cost the host about as much as launching it.
//
// Take `y = x * 0.5; z = y.relu()`, where the job has dropped `y` and now reads `z`. The snapshot
// has three nodes: `x` in memory, a product with word 0, and a ReLU that a storage awaits. Its
// schedule is one launch, which loads address 0, multiplies, rectifies and stores at address 2.
// `y` is fused, and never gets memory. At the next step the snapshot is equal, so the engine only
// allocates `z`, fills the three slots and launches.
//
// A schedule rests on its snapshot alone, and the passes that make it see nothing else.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "dispatcher/lazy/planner/snapshot.h"
#include "kernels/codegen/prepared_tape.h"

namespace dropcast::lazy {

// What a schedule does with a node.
enum class Fate : uint8_t {
  untouched,   // it is in memory, or no element of it is read
  fused,       // it is computed on the way to others, and nobody needs it afterwards
  recomputed,  // the same, but it is needed, and these launches cannot store it
  kept,        // the same, but computing it again is as cheap as loading it would be
  stored,
};

// Whether the node is needed, and still pending, once the schedule has run.
constexpr bool stays_pending(Fate fate) {
  return fate == Fate::recomputed || fate == Fate::kept;
}

// A generated kernel. Its tape's addresses and words are stand-ins for those of the slots.
struct KernelLaunch {
  static constexpr int32_t kNoSlot = -1;
  struct Place {
    int32_t slot;
    int64_t offset;  // in bytes
  };

  codegen::Tape tape;
  std::vector<Place> buffers;
  std::vector<int32_t> word_slots;                // a word with none is as the tape has it
  std::optional<codegen::PreparedTape> prepared;  // for a GPU
};

// A MatrixProduct, with or without the ReLU that is all that reads it.
struct ProductLaunch {
  struct Matrix {
    int32_t slot;
    codegen::Type type;
    View view;
  };

  MatrixProduct product;
  codegen::Box box;
  std::vector<Matrix> operands;
  int32_t result_slot;
  bool rectifies;
};

struct Schedule {
  std::vector<std::variant<KernelLaunch, ProductLaunch>> launches;
  std::vector<Fate> fates;        // of each node
  std::vector<NodeIndex> stored;  // the root is the first
};

// No one set of launches computes the snapshot. Once this node is in memory, one may.
struct RunFirst {
  NodeIndex node;
};

using Decision = std::variant<Schedule, RunFirst>;

}  // namespace dropcast::lazy
