// Runs one tape at many positions of some lists of tensors, with about 60 positions in a launch.
//
// The tape has a buffer for each list. It only loads, takes numbers, applies formulas and stores,
// all in fp32. At each position, the buffers are runs of equally many elements. The first one's
// new values may also go to a copy in bf16.
#pragma once

#include <span>

#include "kernels/codegen/tape.h"
#include "kernels/launch.h"

namespace dropcast::codegen {

constexpr int kMostListWords = 16;

struct ListPositions {
  std::span<const int32_t> sizes;        // none is 0
  std::span<const uintptr_t> addresses;  // by position: the buffers, and then the copy or 0
};

const Kernel& kernel_for_lists(const Tape& tape);

// Makes the next launch, and drops the positions that it takes. At least one must be left.
void take_launch(const Kernel& kernel, const Tape& tape, ListPositions& positions, Launch& launch);

// The same work, on the CPU.
void interpret(Tape tape, ListPositions positions);

}  // namespace dropcast::codegen
