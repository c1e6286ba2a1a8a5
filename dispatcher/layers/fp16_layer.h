// Note [Scaled operands]
//
// fp16 holds numbers from 6e-8 to 65,504, so an input of incomes overflows and one of nanovolts
// becomes zeros. But a job that sees only floats cannot tell what a layer multiplies.
//
// So as in FP8, each operand is multiplied by a power of two that the device finds from its values,
// and the result by their inverses, in fp32. No element of a product exceeds its factors' norms
// multiplied, so the factors leave the result room. A bias is added afterwards. The backward pass
// scales each gradient likewise: see Note [Scaled gradients].
//
// Nothing overflows, nothing is kept from call to call, and the host never waits. So checkpoints,
// ranks and replays of graphs have nothing to agree on. A layer that cannot be scaled runs in fp32.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/layers/lowering.h"

namespace dropcast {

// Whether the result is a multiple of each operand, and the tensors are plain and real.
bool can_be_scaled(const Call& call);

// For any operator of ATen's: `run_operator` leaves its fp16 results in the call.
void run_with_scaled_operands(Call& call, Lowering& lowering, sharded_weights::Copies& uncached,
                              c10::function_ref<void()> run_operator);

// For a job that has asked for fp16 tensors. Only its gradients are scaled.
void run_with_scaled_gradients(Call& call, c10::function_ref<void()> run_operator);

}  // namespace dropcast
