// Records the operators that pick from a table by one tensor of indices.
#pragma once

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// Each gives nothing wherever ATen might raise at the line.
std::optional<Sketch> sketch_index_select(Arguments arguments);
std::optional<Sketch> sketch_embedding(Arguments arguments);
std::optional<Sketch> sketch_indexing(Arguments arguments);
std::optional<Sketch> sketch_gather(Arguments arguments);

// The indices' dimensions take the place of `dim`. The result is contiguous.
std::optional<Sketch> sketch_selection(const at::Tensor& table, int64_t dim,
                                       const at::Tensor& indices, bool allows_negative = false);

// On the GPU a kernel checks them, as ATen's do.
bool may_be_within(const at::Tensor& indices, int64_t lowest, int64_t end);

}  // namespace dropcast::lazy
