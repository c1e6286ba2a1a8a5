// The one slot that a TensorImpl keeps for out-of-tree backends. What it holds lives exactly as
// long as the tensor.
#pragma once

#include <ATen/core/TensorBase.h>

#include <mutex>
#include <typeinfo>

#include "support/forks.h"

namespace dropcast::internals {

struct InTensorSlot : c10::BackendMeta {
  // detach() copies the slot, but an alias must not keep the data alive.
  c10::intrusive_ptr<c10::BackendMeta> clone(
      const c10::intrusive_ptr<c10::BackendMeta>& /*self*/) const override {
    return nullptr;
  }
};

inline ForkSafeMutex tensor_slots_mutex;

// Threads may share a tensor, and the slot is not atomic, so this holds a lock while it lives.
template <typename Content>
class TensorSlot {
 public:
  explicit TensorSlot(const at::TensorBase& tensor) : impl_(*tensor.unsafeGetTensorImpl()) {}

  // Both give null if the slot holds something else.
  Content* find() const {
    c10::BackendMeta* const held = impl_.get_backend_meta();
    return held != nullptr && typeid(*held) == typeid(Content) ? static_cast<Content*>(held)
                                                               : nullptr;
  }
  Content* find_or_make() const {
    if (impl_.get_backend_meta() == nullptr) impl_.set_backend_meta(c10::make_intrusive<Content>());
    return find();
  }

 private:
  std::lock_guard<ForkSafeMutex> lock_{tensor_slots_mutex};
  c10::TensorImpl& impl_;
};

}  // namespace dropcast::internals
