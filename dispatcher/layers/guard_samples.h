// Finds what each rung would cost a layer, from a sample of its operands. See Note [The guard].
#pragma once

#include <optional>

#include "dispatcher/call/call.h"
#include "policies/guard.h"

namespace dropcast {

struct Need {
  Rung rung;
  double error;  // on the rung that the layer is on
};

// These wait. They give nothing if the layer's rung is good enough, or if it cannot be sampled.

// For a product, a convolution or attention. It runs in fp32, on operands that have been rounded.
std::optional<Need> need_of_layer(const Call& call, Dtype dtype, Rung rung);

// A recurrent layer rounds at each step, so it has to run for real. `run_lowered` does that.
std::optional<Need> need_of_recurrent_layer(Call& call, c10::function_ref<void()> run_lowered);

// Which dimension of the layer's result has its outputs, from the end.
int64_t dimension_of_outputs(const Call& call);

}  // namespace dropcast
