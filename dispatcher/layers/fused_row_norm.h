// A large layer norm or RMS norm as steps in the window. The residual sum before it and the cast
// after it then join its kernel, and an fp32 result that only layers read is never stored.
#pragma once

#include "dispatcher/layers/row_norm.h"

namespace dropcast::lazy {

// For a norm that suits the hand-written kernels, whose backward pass it gets. Undefined if the
// window does not take it.
at::Tensor record_row_norm(const RowNorm& norm);

}  // namespace dropcast::lazy
