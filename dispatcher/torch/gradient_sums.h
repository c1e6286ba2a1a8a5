// The engine's sum of two gradients for one tensor.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::internals {

// To add in place, the engine looks at the first gradient's memory. Where `wanted` says so for the
// second, it now adds out of place.
bool sum_gradients_out_of_place(bool (*wanted)(const at::Tensor& gradient));

}  // namespace dropcast::internals
