// Turns a lowered tensor into the fp32 tensor that it stands for, keeping its identity.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::internals {

// For a tensor that is about to be written to. Does nothing, and returns false, if another tensor
// shares its memory and so would miss the write.
bool widen_in_place(const at::Tensor& tensor);

// For a parameter that was made from a lowered tensor. Its gradient is widened too.
void widen_parameter(const at::Tensor& parameter);

}  // namespace dropcast::internals
