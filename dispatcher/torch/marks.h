// Where a tensor keeps its lineage: in three bits of its key set, so that views inherit it. They
// belong to the autocast keys of other accelerators, which threads exclude, so they do not affect
// dispatch. Unlike a storage, a compiler's tensors and torch.func's have them too.
#pragma once

#include <ATen/core/TensorBase.h>

#include <array>
#include <utility>

#include "dispatcher/torch/key_bits.h"
#include "policies/lineage.h"

namespace dropcast::internals {
namespace detail {

constexpr std::array kLineageBits{c10::DispatchKeySet(c10::DispatchKey::AutocastHPU),
                                  c10::DispatchKeySet(c10::DispatchKey::AutocastXLA),
                                  c10::DispatchKeySet(c10::DispatchKey::AutocastIPU)};

}  // namespace detail

inline Lineage lineage_of(const at::TensorBase& tensor) {
  const auto bit = [keys = tensor.key_set()](unsigned place) {
    return keys.has_all(detail::kLineageBits[place]) ? 1U << place : 0U;
  };
  return static_cast<Lineage>(bit(0) | bit(1) | bit(2));
}

inline void set_lineage(const at::TensorBase& tensor, Lineage lineage) {
  if (lineage_of(tensor) == lineage) return;  // other threads may be reading it
  c10::DispatchKeySet keys = tensor.key_set();
  auto bits = static_cast<unsigned>(lineage);
  for (const c10::DispatchKeySet key : detail::kLineageBits) {
    keys = (std::exchange(bits, bits >> 1U) & 1U) != 0 ? keys | key : keys - key;
  }
  keys_of(tensor) = keys;
}

// Without it, a tensor has no history and no tangent, and is no view.
inline bool has_autograd_data(const at::TensorBase& tensor) {
  return tensor.unsafeGetTensorImpl()->autograd_meta() != nullptr;
}

}  // namespace dropcast::internals
