// A Python number reaches an operator as a tensor.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

namespace dropcast::internals {

// Of a CPU tensor with no dimensions, which CUDA's kernels take as a number.
std::optional<double> value_on_host(const at::Tensor& tensor);

}  // namespace dropcast::internals
