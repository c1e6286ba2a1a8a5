// Tensors as bare memory, for code that goes around the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Storage.h>

namespace dropcast::kernels {

// An ordinary strided CPU or CUDA tensor: no subclass, functorch wrapper, tangent, name or lazy
// negation stands between it and its memory.
bool is_plain(const at::Tensor& tensor);

// Plain, not empty, and filling one run of memory in some order of its dimensions.
bool is_plain_run(const at::Tensor& tensor);

// The tensor that this one is a view of, or else itself.
inline const at::TensorBase& base_of(const at::Tensor& tensor) {
  return tensor.is_view() ? tensor._base() : tensor;
}

// Whether a tracer, a dispatch mode or a functorch transform must see this thread's operators.
bool operators_are_observed();

c10::Storage allocate(c10::Device device, int64_t elements, c10::ScalarType dtype);

// A tensor on `storage` with the sizes and strides of `like`. Autograd sees no view in it.
at::Tensor tensor_on(c10::Storage storage, int64_t offset, c10::ScalarType dtype,
                     const at::Tensor& like);

}  // namespace dropcast::kernels
