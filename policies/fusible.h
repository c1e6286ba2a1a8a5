// Which operators the deferred window takes, and its limits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/codegen/operations.h"

namespace dropcast {

enum class FusedAs : uint8_t {
  arithmetic,  // floats in, a float out
  comparison,  // floats in, a bool out
  logic,       // bools in and out
  conversion,  // a copy, in the dtype and layout that the arguments name
  assignment,  // copy_
  sum,
  mean,
  norm,
  variance,
  deviation,
  softmax,
  log_softmax,
  softmax_gradient,
  log_softmax_gradient,
  dropout,
  concatenation,
  stack,
  padded_slice,  // a gradient, with zeros round it
  padded_selection,
  padding,
  index_select,
  embedding,
  indexing,
  gather,
  index_add,
  scatter_add,
  index_put,
  embedding_gradient,
  doubling,
  doubling_gradient,
  halving,
  halving_gradient,
  interpolation_gradient,
  parts,  // it only calls other operators, which may be taken
};

enum FusibleTrait : uint16_t {
  kMixesFloats = 1 << 0,       // ATen promotes its operands, where others raise
  kTakesHostTensors = 1 << 1,  // a CPU tensor with no dimensions may stand for a number
  kTakesBools = 1 << 2,
  kFirstIsMask = 1 << 3,
  kSecondIsMask = 1 << 4,
  kRoundsNumbers = 1 << 5,   // to the tensors' dtype, before it computes
  kSecondLeads = 1 << 6,     // the second operand has the say on the result's strides
  kKeepsStrides = 1 << 7,    // the result is laid out as `empty_like` would
  kIsContiguous = 1 << 8,    // the result is, whatever its operands are
  kOnlyTensors = 1 << 9,     // the forms with numbers go by their parts
  kFollowsMemory = 1 << 10,  // it is quick only in the order in which its input is stored
};

// A row stands for each overload of `name`, `name_`, `_foreach_name` and `_foreach_name_` whose
// arguments are the formula's operands in order. A last operand that is missing is 1.
struct Fusible {
  std::string_view name;
  FusedAs as;
  codegen::Op formula = codegen::Op::copy;
  uint16_t traits = 0;

  bool has(FusibleTrait trait) const { return (traits & trait) != 0; }
};

// Null if no row stands for an operator of that name, which has no namespace.
const Fusible* find_fusible(std::string_view name);

// The formula for x ** exponent. ATen has special kernels for these same exponents.
codegen::Op formula_of_power(double exponent);

// Whether each of the formula's results is one of its operands, or that with another sign. It then
// fits any dtype that they all fit.
bool only_selects(codegen::Op formula);

// Smaller tensors start no window: each new kind of window costs a compile.
constexpr int64_t kSmallestFused = 1024;
// In a list, smaller tensors would cost the host more than they save the GPU, so ATen takes them.
constexpr int64_t kSmallestFusedInList = 1 << 20;
// A sum down columns takes two launches, and a norm several. With fewer elements, ATen's are
// quicker.
constexpr int64_t kSmallestBandedSum = 1 << 18;
// Each block has one matrix at most, so with fewer elements in that most of it would be idle.
constexpr int64_t kSmallestBandedMatrix = 256;
// A smaller layer norm, or gradient of batch norm or cross-entropy, gains less from the window than
// its steps cost the host.
constexpr int64_t kSmallestFusedBatchNorm = 1 << 22;
constexpr int64_t kSmallestFusedRowNorm = 1 << 22;
constexpr int64_t kSmallestFusedLoss = 1 << 24;
// A smaller result of a linear layer is not worth the wait for a ReLU.
constexpr int64_t kSmallestWaitingProduct = 1 << 23;
// A layer's bias gradient has a kernel of its own, which costs the host less.
constexpr int64_t kSmallestFusedBiasGradient = 1 << 23;
// Scattered sums first sort their indices, and upsampling's gradient first makes tables. With fewer
// elements, or narrower rows, that costs more than it saves.
constexpr int64_t kSmallestSortedSum = 1 << 22;
// ATen's index_add and scatter_add use atomics and sort nothing, so they stay ahead for longer.
constexpr int64_t kSmallestSortedAdd = 1 << 24;
constexpr int64_t kNarrowestSortedRow = 32;
// Along an inner dimension, they also transpose their target. It may be this much larger than the
// terms.
constexpr int64_t kSparsestTurnedSum = 4;
// Upsampling's gradient takes two steps for each time that it enlarges, or beyond that one sum.
constexpr int64_t kMostChainedTaps = 64;
// A smaller pending result is not checked against the memory that is left.
constexpr int64_t kSmallestCheckedBytes = 1 << 24;

// After this many readers have each had floats of their own, a backed storage gets its memory.
constexpr int kMostTemporaryCopies = 4;

// A longer chain of pending results is cut.
constexpr int kDeepestPending = 32;
// Each thread of a concatenation works through all of its pieces. If there are more, each has a
// launch of its own, which pays only for large ones.
constexpr size_t kMostPiecesOfKernel = 4;
constexpr size_t kMostPieces = 64;
constexpr int64_t kSmallestLaunchedPiece = 1 << 21;

// A pending result holds its inputs, which the job may have let go. If they take more memory than
// it would, it runs once the window's clock has moved on by `kPatience`. An operator that is not
// taken moves the clock, and so do the tensors that the window comes to hold.
// The clock counts finely, so that small tensors add up: a mebibyte of them is as one large one.
constexpr int64_t kTicksOfLargeInput = 1 << 20;
constexpr int64_t kTicksOfOperator = 3 * kTicksOfLargeInput;
constexpr int64_t kInputsOfPatience = 12;
constexpr int64_t kPatience = (kInputsOfPatience + 1) * kTicksOfLargeInput - 1;
constexpr int64_t ticks_of_input(int64_t bytes, int64_t device_bytes) {
  constexpr int64_t kShareOfDevice = 32;  // that uses up the patience at once
  if (bytes < kTicksOfLargeInput) return bytes;
  return (1 + bytes * kInputsOfPatience * kShareOfDevice / device_bytes) * kTicksOfLargeInput;
}

// A small slice that holds all of a large tensor does not wait past an operator that is not taken.
constexpr bool is_input_too_large_to_hold(int64_t input_bytes, int64_t own_bytes) {
  return input_bytes > 4 * own_bytes;
}

// What a loop grows, such as a cache of keys, would make a new kind of kernel at each turn.
constexpr int kLastKeptGeneration = 2;

// Such a result may stay pending: computing it again reads about as much as loading it would.
constexpr bool is_cheap_to_keep(int64_t input_bytes, int64_t own_bytes) {
  return input_bytes <= own_bytes + own_bytes / 8;
}

}  // namespace dropcast
