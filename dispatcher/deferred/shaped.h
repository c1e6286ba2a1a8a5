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

struct RowSum {
  const at::Tensor& input;
  const c10::IValue& dims;
  bool keeps_dims;
  c10::ScalarType dtype;
  std::optional<double> correction;  // with one, the sum is divided by its length less that
};
std::optional<Sketch> sketch_row_sum(const RowSum& sum);

}  // namespace dropcast::deferred
