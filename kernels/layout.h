// Relaid tensors: stored channels-last, though the job made them contiguous and expects them so.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/key_bits.h"

namespace torch::autograd {
struct FunctionPostHook;
}

namespace dropcast::kernels {

inline bool is_relaid(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(c10::DispatchKeySet(kRelaidKey));
}

// From now on, the tensor's strides are what they seem.
inline void keep_layout(const at::TensorBase& tensor) {
  keys_of(tensor) = keys_of(tensor) - c10::DispatchKeySet(kRelaidKey);
}

// Differentiable casts of a plain 4-D tensor: from contiguous to relaid, and back.
at::Tensor cast_to_relaid(const at::Tensor& tensor, c10::ScalarType dtype);
at::Tensor cast_from_relaid(const at::Tensor& tensor, c10::ScalarType dtype);

// For a new tensor that took its strides from a relaid one. It is relaid too if it is 16-bit, and
// otherwise is made contiguous.
void inherit_layout(const at::Tensor& result);

// The gradients that the result's node gives inherit their layout too. `inherit_layout` does this.
void pass_layout_to_gradients(const at::Tensor& result);
// Whether `pass_layout_to_gradients` added the hook, which then reads no gradient.
bool only_passes_layout(const torch::autograd::FunctionPostHook& hook);

// Makes a relaid tensor contiguous in place. No view of one is ever made, so none is left behind.
void restore_layout(const at::TensorBase& base);

struct LayoutCounts {
  int64_t relaid = 0;  // casts that began a channels-last stretch
  int64_t restored = 0;
};
LayoutCounts layout_counts();

}  // namespace dropcast::kernels
