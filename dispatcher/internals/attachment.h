// Data that lives exactly as long as one tensor, in the slot that a TensorImpl keeps for
// out-of-tree backends. A tensor has room for one attachment.
#pragma once

#include <ATen/core/TensorBase.h>

#include <mutex>
#include <typeinfo>

#include "kernels/forks.h"

namespace dropcast::internals {

struct Attachment : c10::BackendMeta {
  // detach() copies the slot, but an alias must not keep the data alive.
  c10::intrusive_ptr<c10::BackendMeta> clone(
      const c10::intrusive_ptr<c10::BackendMeta>& /*self*/) const override {
    return nullptr;
  }
};

// Threads may share a tensor, and the slot is not atomic, so reading it takes the lock too.
inline kernels::ForkSafeMutex attaching;

template <typename Kind>
Kind* if_of_kind(c10::BackendMeta* meta) {
  return meta != nullptr && typeid(*meta) == typeid(Kind) ? static_cast<Kind*>(meta) : nullptr;
}

template <typename Kind>
Kind* attached(const at::TensorBase& tensor) {
  const std::lock_guard lock(attaching);
  return if_of_kind<Kind>(tensor.unsafeGetTensorImpl()->get_backend_meta());
}

// The tensor's attachment, made if need be. Null if the slot holds something else.
template <typename Kind>
Kind* attach(const at::TensorBase& tensor) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  const std::lock_guard lock(attaching);
  if (impl.get_backend_meta() == nullptr) impl.set_backend_meta(c10::make_intrusive<Kind>());
  return if_of_kind<Kind>(impl.get_backend_meta());
}

}  // namespace dropcast::internals
