// Runs the operators that add rows into a tensor by their indices, with the pending work that makes
// the rows. The rows are sorted first, so the order of adding rests on the indices alone.
#pragma once

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// Each is undefined if the window does not take it.
at::Tensor run_index_add(Arguments arguments, bool is_in_place);
at::Tensor run_scatter_add(Arguments arguments, bool is_in_place);
at::Tensor run_index_put(Arguments arguments, bool is_in_place);
at::Tensor run_embedding_gradient(Arguments arguments);

}  // namespace dropcast::lazy
