// Pending copies of tensors, in any dtype and layout.
#pragma once

#include <c10/util/FunctionRef.h>

#include "dispatcher/lazy/sketch.h"
#include "kernels/cuda/tasks.h"

namespace dropcast::lazy {

std::optional<Sketch> sketch_copy(const at::Tensor& tensor, c10::ScalarType dtype,
                                  c10::MemoryFormat format);

// The copy has no history, and is undefined if the window declines it. Only one to fp16 can
// saturate.
at::Tensor record_copy(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format,
                       Overflow overflow = Overflow::infinity);

// Hands `read` the tensor's values in memory, with its strides.
//
// A pending tensor may only repeat other memory, as `x.float().bfloat16()` does. `read` then gets
// that memory, and the copy stays pending. So it must neither keep nor write what it gets, and must
// meet no other pending tensor.
using Reader = c10::function_ref<void(const at::Tensor&)>;
void read_values(const at::Tensor& tensor, Reader read);

// A scaled layer's result or gradient is pending as fp16 values times two positive factors.
struct Multiple {
  at::Tensor values;  // with the tensor's strides. They are for reading only
  std::array<at::Tensor, 2> factors;

  bool is_scaled() const { return factors[0].defined(); }
  cuda::Factors for_kernel() const;
};
// Any other tensor is its own values, and has no factors.
Multiple as_multiple(const at::Tensor& tensor);

}  // namespace dropcast::lazy
