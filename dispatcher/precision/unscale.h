// Takes apex's loss scale out of gradients, and finds values that are not finite.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

namespace dropcast {

// Replaces each defined gradient with a scaled one, and returns whether any result is not finite.
// On CUDA, one kernel does this for many tensors, and the host waits once for each device.
bool unscale(std::vector<at::Tensor>& gradients, c10::ArrayRef<c10::ScalarType> dtypes,
             double factor);

// Makes `flags[index]` non-zero if a plain tensor on the same device is not finite.
void flag_if_not_finite(const at::Tensor& tensor, const at::Tensor& flags, int64_t index);

int64_t unscale_kernel_launches();

}  // namespace dropcast
