// Records resampling, and its gradient, where ATen's kernels are far from a copy's speed.
#pragma once

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// Each is undefined if the window does not take it.

// Nearest-neighbour doubling of channels-last images.
at::Tensor record_doubling(Arguments arguments);
at::Tensor record_doubling_gradient(Arguments arguments);
// Their average pooling, two by two.
at::Tensor record_halving(Arguments arguments);
at::Tensor record_halving_gradient(Arguments arguments);

// Of linear, bilinear and trilinear upsampling. ATen adds each gradient to its neighbours with
// atomics; here each neighbour gathers its own, along one dimension after another.
at::Tensor record_interpolation_gradient(Arguments arguments);

}  // namespace dropcast::lazy
