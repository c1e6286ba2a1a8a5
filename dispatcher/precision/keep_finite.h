// Clips what overflowed in an fp16 layer, and says so without making the host wait.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>

#include "dispatcher/launch/overflow.h"

namespace dropcast {

// An overflow is a cast that saturated, or an fp16 result of finite operands that is beyond
// `kLargestFp16Result`. The result is then clipped to that, in place.
void keep_finite(const LayerTensors& layer, const DeviceFlag& overflowed);
// The same with a wait, on any device. True after an overflow.
bool keep_finite(const LayerTensors& layer);

// Along `dim`, or else over all. Nothing of the tensor's size is allocated.
at::Tensor largest_magnitudes(const at::Tensor& tensor, std::optional<int64_t> dim);

// These wait too.
double largest_in(const at::Tensor& tensor);
bool are_finite(at::TensorList tensors);

}  // namespace dropcast
