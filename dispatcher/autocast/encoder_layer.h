// Without gradients, nn.TransformerEncoderLayer runs as one operator. Lowered whole, its residual
// sums and norms would be rounded too, and nothing in it could be fused.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Calls the layers that it is made of, which dropcast then sees one by one.
void run_encoder_layer_by_parts(Stack& stack, size_t argument_count);

}  // namespace dropcast
