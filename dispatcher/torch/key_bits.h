// Write access to a tensor's dispatch keys, some of which serve dropcast as marks.
#pragma once

#include <ATen/core/TensorBase.h>

namespace dropcast {

inline c10::DispatchKeySet& keys_of(const at::TensorBase& tensor) {
  struct Access : c10::TensorImpl {
    static constexpr auto member() { return &Access::key_set_; }
  };
  return tensor.unsafeGetTensorImpl()->*Access::member();
}

// The deferred window's, below autograd. It is meant for custom generators, and has no kernels.
constexpr c10::DispatchKey kWindowKey = c10::DispatchKey::CustomRNGKeyId;

}  // namespace dropcast
