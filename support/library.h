// CUDA's libraries are found at run time, so that dropcast builds and loads without them.
#pragma once

#include <dlfcn.h>

namespace dropcast {

// Calls a function of a loaded library, and returns its status, which is not 0 if either is
// missing. `Signature` is the function's type, as a header declares it.
template <typename Signature>
class LibraryFunction;

template <typename Status, typename... Arguments>
class LibraryFunction<Status(Arguments...)> {
 public:
  LibraryFunction(void* library, const char* name)
      : pointer_(reinterpret_cast<Pointer>(library == nullptr ? nullptr : dlsym(library, name))) {}

  bool exists() const { return pointer_ != nullptr; }
  int operator()(Arguments... arguments) const {
    constexpr int kNotFound = 500;  // as the driver numbers it
    return exists() ? pointer_(arguments...) : kNotFound;
  }

 private:
  using Pointer = Status (*)(Arguments...);

  Pointer pointer_;
};

// For the driver, NVRTC and NVML. A build may lack their headers, and must still run every kernel.
template <typename... Arguments>
using Function = LibraryFunction<int(Arguments...)>;

}  // namespace dropcast
