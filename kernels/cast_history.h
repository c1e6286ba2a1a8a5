// The autograd node behind casts that were made without the dispatcher.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

// Tells autograd that each of the new `copies` is its source in another dtype. They share one
// node, so their gradients are cast back in one launch. Call it for each use of cached data: a
// node that many uses shared would sum their gradients in 16 bits.
void record_casts(at::TensorList sources, at::TensorList copies);

}  // namespace dropcast::kernels
