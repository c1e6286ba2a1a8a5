// The part of a DTensor that this rank holds. DTensor's operators work on it out of our sight.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/internals/python_api.h"
#include "dispatcher/internals/python_class.h"

namespace dropcast::internals {

// Any other tensor is its own. For a DTensor this takes Python's lock.
inline at::Tensor local_shard_of(const at::Tensor& tensor) {
  if (!is_dtensor(tensor)) return tensor;
  const PythonLock lock;
  void* const whole = tensor.unsafeGetTensorImpl()->pyobj_slot()->load_pyobj();
  const Object shard(python().attribute(whole, "_local_tensor"));
  const Object address(shard ? python().attribute(shard.get(), "_cdata") : nullptr);
  if (!address) {
    python().clear_error();
    return tensor;
  }
  return at::Tensor(c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>::reclaim_copy(
      static_cast<c10::TensorImpl*>(python().address(address.get()))));
}

}  // namespace dropcast::internals
