// NVRTC, from the copy that torch has loaded. Both throw std::runtime_error if there is none.
#pragma once

#include <string>

namespace dropcast::runtime {

// Machine code for an architecture such as 90.
std::string compile(const std::string& source, int architecture);

// With the source, all that decides that code.
std::string describe_compiler(int architecture);

}  // namespace dropcast::runtime
