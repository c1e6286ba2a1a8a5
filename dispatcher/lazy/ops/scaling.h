// Pending multiples and shifts of a tensor, in its layout. Each is rounded once and has no history.
// It is undefined if the window declines it.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::lazy {

// tensor * scale + shift, in the tensor's dtype.
at::Tensor record_scaling(const at::Tensor& tensor, const at::Tensor& scale,
                          const at::Tensor& shift);

// tensor + shift, in the tensor's dtype.
at::Tensor record_shift(const at::Tensor& tensor, const at::Tensor& shift);

// tensor * (factor * other_factor). They have no dimensions, and the second may be undefined.
at::Tensor record_multiple(const at::Tensor& tensor, const at::Tensor& factor,
                           const at::Tensor& other_factor, c10::ScalarType dtype);

}  // namespace dropcast::lazy
