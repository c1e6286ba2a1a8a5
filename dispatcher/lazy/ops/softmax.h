// Softmax along short rows, and its gradient, as steps in the window. Attention's scale and mask
// then join its kernel, and the probabilities are stored only in the 16 bits that a product reads.
#pragma once

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

bool takes_softmax_of(const at::Tensor& input, int64_t dimension);

// For `_softmax` and `_softmax_backward_data`, or those of the logarithm.
at::Tensor record_softmax(Arguments arguments, bool logarithm);
at::Tensor record_softmax_gradient(Arguments arguments, bool logarithm);

}  // namespace dropcast::lazy
