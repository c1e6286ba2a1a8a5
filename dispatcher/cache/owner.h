// Ties cache entries to the life of a weight, so that a dropped model frees its copies at once.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <typeinfo>
#include <vector>

#include "dispatcher/cache/entry.h"

namespace dropcast::weight_cache {

// It sits in the slot that a TensorImpl keeps for out-of-tree backends.
class Owner final : public c10::BackendMeta {
 public:
  // Null if a backend has taken the slot.
  static Owner* of(const at::TensorBase& weight) {
    c10::TensorImpl& impl = *weight.unsafeGetTensorImpl();
    if (impl.get_backend_meta() == nullptr) impl.set_backend_meta(c10::make_intrusive<Owner>());
    c10::BackendMeta& meta = *impl.get_backend_meta();
    return typeid(meta) == typeid(Owner) ? static_cast<Owner*>(&meta) : nullptr;
  }

  // detach() copies the slot, but an alias must not keep the copies alive.
  c10::intrusive_ptr<c10::BackendMeta> clone(
      const c10::intrusive_ptr<c10::BackendMeta>& /*self*/) const override {
    return nullptr;
  }

  std::vector<std::shared_ptr<Entry>> entries;
};

}  // namespace dropcast::weight_cache
