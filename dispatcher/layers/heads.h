// Finds the layers whose results are a model's answer, with no name to go by. A layer is a head if:
//
// - it has an embedding table's weight or a vocabulary's shape, which shows at its first call;
// - softmax or cross-entropy reads values of its width, with only linear layers between;
// - or it is the last of a forward pass: next comes a backward pass, or a layer that is no newer.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/precision/fp8_choice.h"

namespace dropcast::heads {

// These are for calls of a forward pass, in their order.
void note_linear_layer(const std::shared_ptr<precision::Fp8Choice>& layer, const LayerSizes& sizes);
void note_other_layer();
// Of an operator that is no layer.
void note_call(Call& call);

}  // namespace dropcast::heads
