// The kernels on the window's key.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::deferred {

void register_recorders();

// Undefined if the window does not take it.
at::Tensor record_copy(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format);

}  // namespace dropcast::deferred
