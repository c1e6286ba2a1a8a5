// Tells the errors that a dtype may have caused from those that must pass untouched.
#pragma once

#include <exception>

namespace dropcast::internals {

// "Not implemented for BFloat16". Kernels raise it before they write anything.
bool is_missing_kernel(const std::exception& error);

// False for running out of memory, device faults, Ctrl-C and exceptions that steer control flow.
bool may_be_about_dtypes(const std::exception& error);

}  // namespace dropcast::internals
