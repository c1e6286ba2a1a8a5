// The class of a tensor's Python object, read without libpython or its lock.
#pragma once

#include <ATen/core/Tensor.h>
#include <dlfcn.h>

#include <string_view>

namespace dropcast::internals {

// Empty if the tensor has no Python object.
inline std::string_view python_class_of(const at::TensorBase& tensor) {
  // An object's header ends with its type. `type` is its own type, which shows where that is.
  static const int type_at = [] {
    void* const* const type = static_cast<void* const*>(dlsym(RTLD_DEFAULT, "PyType_Type"));
    constexpr int kLongestHeader = 6;
    for (int i = 0; type != nullptr && i < kLongestHeader; ++i) {
      if (type[i] == type) return i;
    }
    return -1;
  }();
  const void* const object = tensor.unsafeGetTensorImpl()->pyobj_slot()->load_pyobj();
  if (type_at < 0 || object == nullptr) return {};
  const void* const type = static_cast<void* const*>(object)[type_at];
  return static_cast<const char* const*>(type)[type_at + 2];  // the name follows a size
}

}  // namespace dropcast::internals
