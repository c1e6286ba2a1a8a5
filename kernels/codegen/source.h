// Turns a tape into CUDA source.
#pragma once

#include <string>

#include "kernels/codegen/variant.h"

namespace dropcast::codegen {

constexpr const char* kKernelName = "dropcast_generated";

std::string source_of(const Tape& tape, const Variant& variant);

}  // namespace dropcast::codegen
