// A small product of a job's own 16-bit matrices must stay 16-bit, but its rounding is enough to
// ruin a solver: it raises the rank and breaks definiteness. So the product remembers its factors,
// and a solver that gets it restores the digits that were lost.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether the call multiplies two matrices that are cheap to keep and to multiply again.
bool is_small_matmul(const Call& call);

void remember_factors(const at::Tensor& product, const at::Tensor& left, const at::Tensor& right);

// `tensor` in `dtype`, with its digits restored if it remembers its factors.
at::Tensor widened_with_digits(const at::Tensor& tensor, c10::ScalarType dtype);

}  // namespace dropcast
