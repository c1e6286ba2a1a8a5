// Carries out a rule with one of dropcast's own layers, instead of casts and ATen's operators. See
// Note [Layers are operators].
//
// Each function returns false, having done nothing, if its layer does not suit the call. The call,
// and any error in it, is then left to ATen.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/layers/lowering.h"

namespace dropcast {

// Under hooks on saved tensors, which must get what ATen saves, only fp16's linear layer runs.
bool run_own_layer(Call& call);
bool run_own_lowered_layer(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached);

// Each of the layers has a file of its own.
bool run_batch_norm(Call& call);
bool run_cross_entropy(Call& call);
bool run_group_norm(Call& call);
bool run_instance_norm(Call& call);
bool run_max_pool(Call& call);
bool run_row_norm(Call& call);
bool run_softmax(Call& call);
bool run_convolution(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached);
bool run_linear(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached);
bool run_lstm(Call& call, const Lowering& lowering, sharded_weights::Copies& uncached);

}  // namespace dropcast
