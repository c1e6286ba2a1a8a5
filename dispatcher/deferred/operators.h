// The kernels on the window's key.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::deferred {

void register_recorders();

// Undefined if the window does not take it.
at::Tensor record_cast(const at::Tensor& tensor, c10::ScalarType dtype);

}  // namespace dropcast::deferred
