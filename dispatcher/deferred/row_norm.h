// A large layer norm or RMS norm as steps in the window. The residual sum before it and the cast
// after it then join its kernel, and an fp32 result that only layers read is never stored.
#pragma once

#include "kernels/row_norm.h"

namespace dropcast::deferred {

// For a norm that suits the hand-written kernels, whose backward pass it gets. Undefined if the
// window does not take it.
at::Tensor record_row_norm(const kernels::RowNorm& norm);

}  // namespace dropcast::deferred
