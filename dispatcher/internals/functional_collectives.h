// It goes through the dispatcher, since not every build of libtorch has c10d to link to.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::internals {

// For a tensor that a functional collective writes to.
void await_collective_on(const at::Tensor& tensor);

}  // namespace dropcast::internals
