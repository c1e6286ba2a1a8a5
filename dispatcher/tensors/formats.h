// Both ways between the tensors that a job sees and the dtypes and layouts that kernels work in.
// None of these has a history. See Note [Backed storages].
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

// A plain tensor's values as they are held: in its backing, or else in itself. For reading only.
at::Tensor as_stored(const at::Tensor& tensor);

// The same in a wanted format, if they need no copy for that. `Preserve` asks for its own strides.
at::Tensor values_at_hand(const at::Tensor& tensor, c10::ScalarType dtype,
                          c10::MemoryFormat layout = c10::MemoryFormat::Preserve);

// The same, or else a copy.
at::Tensor values_of(const at::Tensor& tensor, c10::ScalarType dtype,
                     c10::MemoryFormat layout = c10::MemoryFormat::Preserve);

// The tensor, or else a copy that is dense in `format` and aligned. Undefined stays undefined.
at::Tensor for_kernel(const at::Tensor& tensor,
                      c10::MemoryFormat format = c10::MemoryFormat::Contiguous);

// A tensor for the job, with the values of `stored`, which nothing may write to again. It is backed
// by that where the window is open, and is a copy elsewhere.
at::Tensor handed_over(const at::Tensor& stored, c10::ScalarType dtype, at::IntArrayRef strides);
at::Tensor handed_over(const at::Tensor& stored, c10::ScalarType dtype,
                       c10::MemoryFormat layout = c10::MemoryFormat::Preserve);

// How the job sees a tensor whose stored values a kernel reads. The kernel's results and gradients
// must look alike.
struct Appearance {
  Appearance(const at::Tensor& seen, const at::Tensor& stored);

  at::Tensor given_to(const at::Tensor& result) const;

  c10::ScalarType dtype;
  c10::MemoryFormat layout;
  // As the values are stored, since their layer will round it so. But fp16 cannot hold the true
  // gradient of a float.
  c10::ScalarType gradient_dtype;
};

}  // namespace dropcast
