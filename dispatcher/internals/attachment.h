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

inline kernels::ForkSafeMutex attaching;  // threads may share a tensor

template <typename Kind>
Kind* attached(const at::TensorBase& tensor) {
  c10::BackendMeta* const meta = tensor.unsafeGetTensorImpl()->get_backend_meta();
  return meta != nullptr && typeid(*meta) == typeid(Kind) ? static_cast<Kind*>(meta) : nullptr;
}

// The tensor's attachment, made if need be. Null if the slot holds something else.
template <typename Kind>
Kind* attach(const at::TensorBase& tensor) {
  c10::TensorImpl& impl = *tensor.unsafeGetTensorImpl();
  if (impl.get_backend_meta() == nullptr) {
    const std::lock_guard lock(attaching);
    if (impl.get_backend_meta() == nullptr) impl.set_backend_meta(c10::make_intrusive<Kind>());
  }
  return attached<Kind>(tensor);
}

}  // namespace dropcast::internals
