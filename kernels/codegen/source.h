// Turns a tape into CUDA source.
#pragma once

#include <string>

#include "kernels/codegen/variant.h"

namespace dropcast::codegen {

constexpr const char* kKernelName = "dropcast_generated";

// What a generated kernel begins with: the prelude, and the formulas that the tape uses.
std::string preamble_of(const Tape& tape, int lanes, int turns);

// The `text` of its Kernel.
std::string source_of(const Tape& tape, const Variant& variant);

// Its formulas and sums, each after a space.
std::string work_of(const Tape& tape);

// The grid, the lanes and the work, as in "rows x8: square row_sum mul".
std::string name_of(const Tape& tape, const Variant& variant);

}  // namespace dropcast::codegen
