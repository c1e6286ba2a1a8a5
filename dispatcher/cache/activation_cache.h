// The 16-bit copy of an activation, shared by the layers that read it: it is cast once, and their
// backward passes save the same memory.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::activation_cache {

bool is_on(c10::Device device);

// The tensor's values in `dtype`, with its strides and no history. Undefined if it cannot be
// shared. `reader` identifies the layer; without one, only a tensor with a history is shared.
at::Tensor fetch(const at::Tensor& tensor, c10::ScalarType dtype, const void* reader);

// Takes a copy that was made together with the new `tensor`.
void offer(const at::Tensor& tensor, const at::Tensor& copy);

void note_write(const c10::StorageImpl* storage);
void expire_all();

}  // namespace dropcast::activation_cache
