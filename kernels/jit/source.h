// Turns a tape into CUDA source.
#pragma once

#include <string>

#include "kernels/jit/variant.h"

namespace dropcast::jit {

constexpr const char* kKernelName = "dropcast_generated";

std::string source_of(const Tape& tape, const Variant& variant);

}  // namespace dropcast::jit
