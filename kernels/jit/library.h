// NVRTC and CUDA's driver are found at run time, so that dropcast builds and loads without them.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace dropcast::jit {

// Calls a function of a loaded library, and returns its status.
template <typename... Arguments>
class Function {
 public:
  Function(void* library, const char* name)
      : pointer_(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name))) {
    if (pointer_ == nullptr) throw std::runtime_error(std::string("CUDA has no ") + name);
  }
  int operator()(Arguments... arguments) const { return pointer_(arguments...); }

 private:
  int (*pointer_)(Arguments...);
};

}  // namespace dropcast::jit
