// The kernels on the window's key.
#pragma once

#include <ATen/core/Tensor.h>

#include "kernels/later.h"

namespace dropcast::deferred {

void register_recorders();

// For kernels/later.h.
at::Tensor record_copy(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format,
                       kernels::Overflow overflow = kernels::Overflow::infinity);
at::Tensor record_scaling(const at::Tensor& tensor, const at::Tensor& scale,
                          const at::Tensor& shift);
at::Tensor record_multiple(const at::Tensor& tensor, const at::Tensor& factor,
                           c10::ScalarType dtype);

}  // namespace dropcast::deferred
