// Tells the errors that a dtype may have caused from those that must pass untouched.
#pragma once

#include <exception>

namespace dropcast::internals {

// False for running out of memory, device faults, Ctrl-C and exceptions that steer control flow.
bool may_be_about_dtypes(const std::exception& error);

}  // namespace dropcast::internals
