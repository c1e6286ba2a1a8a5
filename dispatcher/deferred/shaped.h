// Records the operators whose results have another shape than their operands. Each gives nothing
// wherever ATen might raise.
#pragma once

#include "dispatcher/deferred/elementwise.h"

namespace dropcast::deferred {

// sum and mean, over the last dimensions.
std::optional<Sketch> sketch_row_sum(Arguments arguments, bool is_mean);

// cat; and slice_backward and select_backward, which join their gradient with zeros.
std::optional<Sketch> sketch_concatenation(Arguments arguments);
std::optional<Sketch> sketch_padded_slice(Arguments arguments);
std::optional<Sketch> sketch_padded_selection(Arguments arguments);

}  // namespace dropcast::deferred
