// Tells a kernel's refusal of a dtype from the errors that must reach the job untouched.
#pragma once

#include <exception>

namespace dropcast::internals {

// `is_repeatable`: the operator is PyTorch's and writes nothing, so a second call is harmless and
// raises a real mistake again. Any other must have said that it refuses a dtype, which kernels
// check before they act. Always false for a device's faults, running out of memory and Ctrl-C.
bool may_be_about_dtypes(const std::exception& error, bool is_repeatable);

}  // namespace dropcast::internals
