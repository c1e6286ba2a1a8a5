// Carries out a rule with one of dropcast's own kernels, instead of casts and ATen's.
#pragma once

#include <optional>

#include "dispatcher/call/call.h"
#include "dispatcher/layers/linear.h"
#include "dispatcher/weights/sharded_weights.h"

namespace dropcast {

LoweredArgument cast_afresh(const at::Tensor& tensor, Dtype dtype);
// Each of these returns false, having done nothing, if no kernel suits the call. Under
// hooks on saved tensors, which must get what ATen saves, only fp16's linear layer does.
bool run_own_layer(Call& call);
// For a layer that is being lowered to `dtype`.
bool run_own_lowered_layer(Call& call, Dtype dtype, sharded_weights::Copies& copies);

}  // namespace dropcast
