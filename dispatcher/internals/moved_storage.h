// A 16-bit storage whose values have moved to an fp32 one. A storage does not know its tensors, so
// it keeps a forwarding address, and each tensor follows when it is next used.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::internals {
namespace detail {
void delete_forwarding(void* forwarding);
}

inline bool has_moved(const at::TensorBase& tensor) {
  c10::StorageImpl* const storage =
      tensor.unsafeGetTensorImpl()->unsafe_storage().unsafeGetStorageImpl();
  return storage != nullptr &&
         storage->_mutable_data_ptr_no_checks().get_deleter() == &detail::delete_forwarding;
}

// `successor` has each of the elements of `old` in fp32. The old memory stays readable.
void leave_forwarding(const c10::Storage& old, c10::Storage successor);

// Makes the tensor fp32, with the same identity, strides, version and history. The engine casts
// each gradient to the dtype that its node expects, so the graph needs no change.
void follow_forwarding(const at::TensorBase& tensor);

}  // namespace dropcast::internals
