// Records sums, means, norms, variances and standard deviations, over any dimensions.
#pragma once

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// Each is undefined if the window does not take it.
at::Tensor record_sum(Arguments arguments, bool is_mean);
at::Tensor record_norm(Arguments arguments);
at::Tensor record_variance(Arguments arguments, bool takes_root);

// dropcast's own code asks for the rest, which have no history.

// In fp32.
at::Tensor record_column_sums(const at::Tensor& matrix);
// The sums of `cuda::SumSquares`, as a vector. A cheap pending tensor stays pending.
at::Tensor record_square_sums(const at::Tensor& tensor);
// The norm of each row's finite elements, if the tensor is pending on sums along rows, as a layer
// norm's result is. One launch then does all of those sums.
at::Tensor record_row_norms(const at::Tensor& tensor);
// The largest finite magnitudes of a pending tensor's parts, from the launch that will store it.
at::Tensor record_maxima(const at::Tensor& tensor);

}  // namespace dropcast::lazy
