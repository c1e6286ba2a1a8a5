// A large linear layer's product waits in the window, in case a ReLU is all that reads it. cuBLASLt
// then applies that as it stores. No generated kernel holds a product: it always runs first.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/deferred/value.h"
#include "kernels/later.h"

namespace dropcast::deferred {

// For kernels/later.h.
at::Tensor record_product(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias);
bool guard_product(const kernels::LayerTensors& layer, const kernels::DeviceFlag& overflowed);

// What the product's launch stores: its ReLU, or else itself.
Value& result_of_product(Value& product);
void launch_product(const Value& product, const Value& result, void* address);

}  // namespace dropcast::deferred
