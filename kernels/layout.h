// Auto channels-last tensors are stored channels-last, though the job made them contiguous and
// expects them so. See Note [Auto channels-last].
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/cuda/cast.h"
#include "kernels/key_bits.h"

namespace torch::autograd {
struct FunctionPostHook;
}

namespace dropcast::kernels {

inline bool is_auto_channels_last(const at::TensorBase& tensor) {
  return tensor.key_set().has_all(c10::DispatchKeySet(kAutoChannelsLastKey));
}

// For a matrix, that is the contiguous format.
inline c10::MemoryFormat channels_innermost(const at::TensorBase& tensor) {
  if (tensor.dim() == 4) return c10::MemoryFormat::ChannelsLast;
  return tensor.dim() == 5 ? c10::MemoryFormat::ChannelsLast3d : c10::MemoryFormat::Contiguous;
}

// And not contiguous as well.
inline bool is_channels_last(const at::TensorBase& tensor) {
  return !tensor.is_contiguous() && tensor.is_contiguous(channels_innermost(tensor));
}

// From now on, the tensor's strides are what they seem.
inline void keep_layout(const at::TensorBase& tensor) {
  keys_of(tensor) = keys_of(tensor) - c10::DispatchKeySet(kAutoChannelsLastKey);
}

// Differentiable casts of a plain 4-D or 5-D tensor: from contiguous to channels-last, and back.
at::Tensor cast_to_channels_last(const at::Tensor& tensor, c10::ScalarType dtype,
                                 Overflow overflow = Overflow::infinity);
at::Tensor cast_from_channels_last(const at::Tensor& tensor, c10::ScalarType dtype);

// For a new tensor that took its strides from an auto channels-last one. A 16-bit one is marked as
// such too, and any other is made contiguous.
void inherit_layout(const at::Tensor& result);

// The gradients that the result's node gives inherit their layout too. `inherit_layout` does this.
void pass_layout_to_gradients(const at::Tensor& result);
// Whether `pass_layout_to_gradients` added the hook, which then reads no gradient.
bool only_passes_layout(const torch::autograd::FunctionPostHook& hook);

// Makes an auto channels-last tensor contiguous in place.
void restore_layout(const at::TensorBase& base);

struct LayoutCounts {
  int64_t converted = 0;  // casts that began a channels-last stretch
  int64_t restored = 0;
};
LayoutCounts layout_counts();

}  // namespace dropcast::kernels
