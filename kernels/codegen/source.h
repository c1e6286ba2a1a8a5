// Turns a tape into CUDA source.
#pragma once

#include <string>

#include "kernels/codegen/variant.h"

namespace dropcast::codegen {

constexpr const char* kKernelName = "dropcast_generated";

// The `text` of its Kernel.
std::string source_of(const Tape& tape, const Variant& variant);

// The grid, the lanes and the work, as in "rows x8: square row_sum mul".
std::string name_of(const Tape& tape, const Variant& variant);

}  // namespace dropcast::codegen
