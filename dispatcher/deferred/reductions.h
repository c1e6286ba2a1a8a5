// Records sums, means, norms, variances and standard deviations, over any dimensions.
#pragma once

#include "dispatcher/deferred/elementwise.h"

namespace dropcast::deferred {

// Each is undefined if the window does not take it.
at::Tensor record_sum(Arguments arguments, bool is_mean);
at::Tensor record_norm(Arguments arguments);
at::Tensor record_variance(Arguments arguments, bool takes_root);

// For kernels/later.h.
at::Tensor record_column_sums(const at::Tensor& matrix);
at::Tensor record_square_sums(const at::Tensor& tensor);
at::Tensor record_maxima(const at::Tensor& tensor);

}  // namespace dropcast::deferred
