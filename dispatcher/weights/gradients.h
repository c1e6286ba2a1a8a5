// Clips and clears all of a model's gradients in one call, so that Python looks at none of them.
// What these do not suit is left to PyTorch's functions, with nothing done.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace dropcast::updates {

// As `clip_grad_norm_` for the 2-norm, and to the bit. Gives the norm.
std::optional<at::Tensor> clip_gradients(at::TensorList weights, double most);

// As `zero_grad`.
bool clear_gradients(at::TensorList weights, bool set_to_none);

}  // namespace dropcast::updates
