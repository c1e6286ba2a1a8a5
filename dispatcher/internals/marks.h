// Which tensors dropcast lowered. The marks are bits of a tensor's key set, so views inherit them.
// They belong to the autocast keys of other accelerators, which threads exclude, so they never
// affect dispatch.
#pragma once

#include <ATen/core/Tensor.h>

#include "policies/promotion.h"
#include "policies/scalars.h"

namespace dropcast::internals {
namespace detail {

constexpr c10::DispatchKeySet kLowered{c10::DispatchKey::AutocastIPU};
constexpr c10::DispatchKeySet kOneAddition{c10::DispatchKey::AutocastHPU};
constexpr c10::DispatchKeySet kTwoAdditions{c10::DispatchKey::AutocastXLA};
static_assert(kMaxShortAdditions <= 3, "the count of additions has two bits");

struct KeyAccess : c10::TensorImpl {
  static void set_marks(const at::TensorBase& tensor, c10::DispatchKeySet marks) {
    c10::DispatchKeySet& keys = tensor.unsafeGetTensorImpl()->*&KeyAccess::key_set_;
    keys = (keys - kLowered - kOneAddition - kTwoAdditions) | marks;
  }
};

}  // namespace detail

inline bool is_lowered(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(detail::kLowered) && is_short(tensor.scalar_type());
}

// How many additions in a row produced this lowered tensor.
inline int additions_in(const at::TensorBase& tensor) {
  const c10::DispatchKeySet keys = tensor.key_set();
  return (keys.has_all(detail::kOneAddition) ? 1 : 0) +
         (keys.has_all(detail::kTwoAdditions) ? 2 : 0);
}

inline void mark_lowered(const at::TensorBase& tensor, int additions = 0) {
  c10::DispatchKeySet marks = detail::kLowered;
  if (additions % 2 != 0) marks = marks | detail::kOneAddition;
  if (additions >= 2) marks = marks | detail::kTwoAdditions;
  detail::KeyAccess::set_marks(tensor, marks);
}

inline void clear_marks(const at::TensorBase& tensor) {
  detail::KeyAccess::set_marks(tensor, {});
}

}  // namespace dropcast::internals
