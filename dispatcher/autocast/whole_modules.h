// Without gradients, nn.TransformerEncoderLayer and nn.MultiheadAttention each run as one operator.
// Lowered whole, their sums and norms would be rounded too, the guard could not check their layers,
// and nothing in them could be fused.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Calls the layers that the module is made of, which dropcast then sees one by one. Gives false if
// the operator has to run whole.
bool run_module_by_parts(const Plan& plan, Stack& stack);

}  // namespace dropcast
