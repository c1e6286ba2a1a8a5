// NVRTC, from the copy that torch has loaded. These throw std::runtime_error if there is none.
#pragma once

#include <string>

#include "kernels/kernel.h"

namespace dropcast::runtime {

struct MachineCode {
  std::string symbol;  // of the kernel's function
  std::string cubin;
};

// Such as "13.0".
std::string nvrtc_release();

// For an architecture such as 90.
MachineCode compile(const Kernel& kernel, int architecture);

// All that decides that code, as text to read: the kernel's name, the compiler and the source.
std::string recipe_of(const Kernel& kernel, int architecture);

}  // namespace dropcast::runtime
