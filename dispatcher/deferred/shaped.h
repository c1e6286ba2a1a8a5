// Records the operators whose results have another shape than their operands. Each gives nothing
// wherever ATen might raise.
#pragma once

#include "dispatcher/deferred/elementwise.h"

namespace dropcast::deferred {

// sum and mean, over the last dimensions.
std::optional<Sketch> sketch_row_sum(Arguments arguments, bool is_mean);

// cat, and slice_backward, which joins its gradient with zeros.
std::optional<Sketch> sketch_concatenation(Arguments arguments);
std::optional<Sketch> sketch_padding(Arguments arguments);

}  // namespace dropcast::deferred
