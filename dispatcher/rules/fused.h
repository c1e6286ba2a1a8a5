// Carries out a rule with one of dropcast's own kernels, instead of casts and ATen's.
#pragma once

#include <optional>

#include "dispatcher/cache/sharded_weights.h"
#include "dispatcher/call/call.h"
#include "kernels/linear.h"

namespace dropcast {

kernels::Operand cast_afresh(const at::Tensor& tensor, Dtype dtype);
// Through the activation cache. `reader` identifies the layer.
kernels::Operand short_data(const at::Tensor& data, Dtype dtype, const void* reader);

// Each of these returns false, having done nothing, if no kernel suits the call.
bool run_fused(Call& call);
// For a layer that is being lowered to `dtype`. It leaves the results unmarked.
bool run_fused_layer(Call& call, Dtype dtype, sharded_weights::Copies& copies);

// The dtype in which a norm or softmax stores its result, if that is 16-bit. It is the same with
// and without the kernels.
std::optional<Dtype> short_result_dtype(Call& call);

}  // namespace dropcast
