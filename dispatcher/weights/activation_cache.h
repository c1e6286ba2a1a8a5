// Note [The activation cache]
//
// In `query(x), key(x), value(x)`, each layer would cast `x`, and save its own copy for the
// backward pass. With this cache `query` makes the copy, and the other two find it.
//
// Layers that read one fp32 activation share its 16-bit copy: it is cast once, and their backward
// passes save the same memory. The copy is found through the activation, and dies with it. It is
// data only, so each layer's gradient goes to the fp32 tensor, where hooks see all of it.
//
// The cache keeps only each thread's latest copy alive. Earlier ones last as long as autograd has
// them saved. A copy is served only on the thread and the stream that made it, and only if its
// source has the same version, has met no write by storage, and is not exposed.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include <variant>

#include "dispatcher/precision/scaled_half.h"
#include "dispatcher/tensors/fp8.h"

namespace dropcast::activation_cache {

bool is_on(c10::Device device);

// The tensor's values in `dtype`, with its strides and no history. Undefined if it cannot be
// shared. `reader` identifies the layer; without one, only a tensor with a history is shared.
at::Tensor fetch(const at::Tensor& tensor, c10::ScalarType dtype, const void* reader);

// The same with a factor, in FP8 or in fp16. On a miss, or if the copy does not suit, `make` is
// called.
using Scaled = std::variant<Fp8Pair, ScaledHalf>;
Scaled fetch_scaled(const at::Tensor& tensor, const void* reader,
                    c10::function_ref<bool(const Scaled&)> suits, c10::function_ref<Scaled()> make);

// Takes a copy that was made together with the new `tensor`.
void offer(const at::Tensor& tensor, const at::Tensor& copy);

void note_write(const c10::StorageImpl* storage);
void expire_all();

}  // namespace dropcast::activation_cache
