// Records the operators that have a formula, and copies.
#pragma once

#include <ATen/core/ivalue.h>

#include "dispatcher/lazy/sketch.h"
#include "dispatcher/plan/fusing.h"

namespace dropcast::lazy {

using Arguments = c10::ArrayRef<c10::IValue>;
using Results = c10::SmallVector<c10::IValue, 2>;

// `position` is in the lists of a _foreach operator. Nothing, wherever ATen might raise.
std::optional<Sketch> sketch_elementwise(const Fusing& fusing, Arguments arguments,
                                         size_t position);

}  // namespace dropcast::lazy
