// Chooses the dtype that a layer, product or convolution runs in.
#pragma once

#include "dispatcher/call/call.h"
#include "policies/guard.h"

namespace dropcast {

struct LayerDtype {
  Dtype dtype;
  bool lowered;  // dropcast chose 16 bits, rather than the job's tensors
  Rung rung = Rung::lowered;
};

LayerDtype choose_layer_dtype(Call& call);

}  // namespace dropcast
