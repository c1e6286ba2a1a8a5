// Records CUDA's dropout. It draws the numbers that ATen's kernel would have, and moves the
// generator as far, so a seed gives the same masks with fusion as without.
#pragma once

#include <utility>

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// The output and the mask of native_dropout.
std::optional<std::pair<at::Tensor, at::Tensor>> record_dropout(Arguments arguments);

}  // namespace dropcast::lazy
