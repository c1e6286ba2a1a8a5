// How ranks come to one verdict on an overflow. Where each holds whole gradients, it travels in
// them as NaN. Where each holds a shard, as under FSDP, the ranks sum their flags.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/call/call.h"

namespace dropcast::scaling {

void note_collective(const Call& call);
// DistributedDataParallel's hooks show before its first collective does.
void note_reducer();

bool is_distributed();
// The ranks learn of an overflow from the reduced gradients.
bool overflow_travels();
// The job's gradients are shards, or move from their leaves to tensors that no pass shows.
bool are_gradients_sharded();

// From here to `forget_reductions`, collectives show which ranks share the gradients.
void watch_reductions();
void forget_reductions();
// Whether `flag` is non-zero on any of those ranks. All of them have to call it.
bool is_raised_on_any_rank(at::Tensor flag);

}  // namespace dropcast::scaling
