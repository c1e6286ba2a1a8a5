// Which tensors dropcast lowered. The marks are bits of a tensor's key set, so views inherit them.
// They belong to the autocast keys of other accelerators, which threads exclude, so they do not
// affect dispatch. The exception is kLoweredKey, on a thread that dropcast has left.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/thread_keys.h"
#include "kernels/key_bits.h"
#include "policies/promotion.h"
#include "policies/scalars.h"

namespace dropcast::internals {
namespace detail {

constexpr c10::DispatchKeySet kLowered{kLoweredKey};
constexpr c10::DispatchKeySet kOneAddition{c10::DispatchKey::AutocastHPU};
constexpr c10::DispatchKeySet kTwoAdditions{c10::DispatchKey::AutocastXLA};
constexpr c10::DispatchKeySet kWouldNeedGrad{c10::DispatchKey::AutocastMAIA};
constexpr c10::DispatchKeySet kWidened{c10::DispatchKey::AutocastMTIA};
static_assert(kMaxShortAdditions <= 3, "the count of additions has two bits");

inline void set_marks(const at::TensorBase& tensor, c10::DispatchKeySet marks) {
  c10::DispatchKeySet& keys = kernels::keys_of(tensor);
  keys = (keys - kLowered - kOneAddition - kTwoAdditions) | marks;
}

}  // namespace detail

inline bool is_lowered(const at::TensorBase& tensor) {
  if (!is_16bit(tensor.scalar_type())) return false;
  if (tensor.key_set().has_all(detail::kLowered)) return true;
  // Under torch.func.grad a view is a new wrapper, with no marks.
  return tensor.key_set().has(c10::DispatchKey::FuncTorchGradWrapper) && tensor.is_view() &&
         tensor._base().key_set().has_all(detail::kLowered);
}

// On an fp32 tensor, the same marks say that it stands in for a lowered one.
inline bool has_stand_in_mark(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(detail::kLowered) && tensor.scalar_type() == Dtype::Float;
}

inline bool counts_additions(const at::TensorBase& tensor) {
  return is_lowered(tensor) || has_stand_in_mark(tensor);
}

// How many additions in a row produced this lowered tensor. In fp16, see also policies/growth.h.
inline int additions_in(const at::TensorBase& tensor) {
  const c10::DispatchKeySet keys = tensor.key_set();
  return (keys.has_all(detail::kOneAddition) ? 1 : 0) +
         (keys.has_all(detail::kTwoAdditions) ? 2 : 0);
}

inline void mark_lowered(const at::TensorBase& tensor, int additions = 0) {
  c10::DispatchKeySet marks = detail::kLowered;
  if (additions % 2 != 0) marks = marks | detail::kOneAddition;
  if (additions >= 2) marks = marks | detail::kTwoAdditions;
  detail::set_marks(tensor, marks);
}

inline void clear_marks(const at::TensorBase& tensor) {
  detail::set_marks(tensor, {});
}

inline void mark_widened(const at::TensorBase& tensor) {
  c10::DispatchKeySet& keys = kernels::keys_of(tensor);
  keys = keys | detail::kWidened;
}

inline bool is_unwritten(const at::TensorBase& tensor) {
  return tensor.is_inference() || tensor._version() == 0;
}

// An fp32 copy of a lowered tensor, such as `logits.float()`, that has not been written to since.
inline bool holds_short_values(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(detail::kWidened) && tensor.scalar_type() == Dtype::Float &&
         is_unwritten(tensor);
}

// Any other fp32 tensor has no additions to count, so the bit says that it was computed from
// weights alone.
inline void mark_made_of_weights(const at::TensorBase& tensor) {
  if (tensor.scalar_type() == Dtype::Float) detail::set_marks(tensor, detail::kOneAddition);
}

inline bool has_weights_mark(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(detail::kOneAddition) && tensor.scalar_type() == Dtype::Float &&
         !has_stand_in_mark(tensor) && is_unwritten(tensor);
}

// A reentrant checkpoint runs its block without grad, then again with it, and both runs must cast
// alike. So inside a Function's forward, this mark spreads as requires_grad would have.
inline bool has_grad_mark(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(detail::kWouldNeedGrad);
}

inline bool would_need_grad(const at::TensorBase& tensor) {
  return tensor.requires_grad() || (has_grad_mark(tensor) && inside_function_forward());
}

// Without it, a tensor has no history and no tangent, and is no view.
inline bool has_autograd_data(const at::TensorBase& tensor) {
  return tensor.unsafeGetTensorImpl()->autograd_meta() != nullptr;
}

inline void mark_would_need_grad(const at::TensorBase& tensor) {
  c10::DispatchKeySet& keys = kernels::keys_of(tensor);
  keys = keys | detail::kWouldNeedGrad;
}

}  // namespace dropcast::internals
