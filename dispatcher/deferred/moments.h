// Records norms, variances and standard deviations along rows, as the sums that they are made of.
#pragma once

#include "dispatcher/deferred/elementwise.h"

namespace dropcast::deferred {

// Each is undefined if the window does not take it.
at::Tensor record_norm(Arguments arguments);
at::Tensor record_variance(Arguments arguments, bool takes_root);

}  // namespace dropcast::deferred
