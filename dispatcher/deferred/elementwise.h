// Records the operators that have a formula, and copies.
#pragma once

#include <ATen/core/ivalue.h>

#include "dispatcher/call/fusing.h"
#include "dispatcher/deferred/sketch.h"

namespace dropcast::deferred {

using Arguments = c10::ArrayRef<c10::IValue>;
using Results = c10::SmallVector<c10::IValue, 2>;

// `position` is in the lists of a _foreach operator. Nothing, wherever ATen might raise.
std::optional<Sketch> sketch_elementwise(const Fusing& fusing, Arguments arguments,
                                         size_t position);

std::optional<Sketch> sketch_copy(const at::Tensor& tensor, c10::ScalarType dtype,
                                  c10::MemoryFormat format);

}  // namespace dropcast::deferred
