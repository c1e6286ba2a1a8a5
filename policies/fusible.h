// Which operators the deferred window takes, and its limits.
#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/jit/operations.h"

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
  dropout,
  concatenation,
  padded_slice,  // a gradient, with zeros round it
  padded_selection,
  parts,  // it only calls other operators, which may be taken
};

enum FusibleTrait : uint16_t {
  kMixesFloats = 1 << 0,       // ATen promotes its operands, where others raise
  kTakesHostTensors = 1 << 1,  // a CPU tensor with no dimensions may stand for a number
  kTakesBools = 1 << 2,
  kFirstIsMask = 1 << 3,
  kSecondIsMask = 1 << 4,
  kRoundsNumbers = 1 << 5,  // to the tensors' dtype, before it computes
  kSecondLeads = 1 << 6,    // the second operand has the say on the result's strides
  kKeepsStrides = 1 << 7,   // the result is laid out as `empty_like` would
  kOnlyInPlace = 1 << 8,    // the other form goes by its parts
  kOnlyTensors = 1 << 9,    // the forms with numbers go by their parts
};

// A row stands for each overload of `name`, `name_`, `_foreach_name` and `_foreach_name_` whose
// arguments are the formula's operands in order. A last operand that is missing is 1.
struct Fusible {
  std::string_view name;
  FusedAs as;
  jit::Op formula = jit::Op::copy;
  uint16_t traits = 0;

  bool has(FusibleTrait trait) const { return (traits & trait) != 0; }
};

// Null if no row stands for an operator of that name, which has no namespace.
const Fusible* find_fusible(std::string_view name);

// The formula for x ** exponent. ATen has special kernels for these same exponents.
jit::Op formula_of_power(double exponent);

// Smaller tensors start no window: each new kind of window costs a compile.
constexpr int64_t kSmallestFused = 1024;
// In a list, smaller tensors would cost the host more than they save the GPU, so ATen takes them.
constexpr int64_t kSmallestFusedInList = 1 << 19;
// A longer chain of pending results is cut.
constexpr int kDeepestPending = 32;
// Each thread of a concatenation works through all of its pieces.
constexpr int kMostPieces = 4;

// A pending result holds its inputs, which the job may have let go. If they take more memory than
// it would, it runs once the window's clock has moved on by `kPatience`. An operator that is not
// taken moves the clock, and so does each large tensor that the window comes to hold.
constexpr int64_t kPatience = 12;
constexpr int64_t kTicksOfOperator = 3;
constexpr int64_t ticks_of_input(int64_t bytes, int64_t device_bytes) {
  constexpr int64_t kLarge = 1 << 20;
  constexpr int64_t kShareOfDevice = 32;  // that uses up the patience at once
  return bytes < kLarge ? 0 : 1 + bytes * kPatience * kShareOfDevice / device_bytes;
}

// A small slice that holds all of a large tensor does not wait past an operator that is not taken.
constexpr bool is_hoarding(int64_t input_bytes, int64_t own_bytes) {
  return input_bytes > 4 * own_bytes;
}

// Such a result may stay pending: computing it again reads about as much as loading it would.
constexpr bool is_cheap_to_keep(int64_t input_bytes, int64_t own_bytes) {
  return input_bytes <= own_bytes + own_bytes / 8;
}

}  // namespace dropcast
