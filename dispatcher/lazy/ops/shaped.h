// Records the operators that join pieces. Each gives nothing wherever ATen might raise.
#pragma once

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// cat and stack; and slice_backward and select_backward, which join their gradient with zeros.
std::optional<Sketch> sketch_concatenation(Arguments arguments);
std::optional<Sketch> sketch_stack(Arguments arguments);
std::optional<Sketch> sketch_padded_slice(Arguments arguments);
std::optional<Sketch> sketch_padded_selection(Arguments arguments);

// constant_pad_nd, which also crops. Undefined if the window does not take it.
at::Tensor record_padding(Arguments arguments);

}  // namespace dropcast::lazy
