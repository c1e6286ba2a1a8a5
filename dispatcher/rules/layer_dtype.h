// Chooses the dtype that a layer, product or convolution runs in.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

struct LayerDtype {
  Dtype dtype;
  bool lowered;  // the results stand for fp32 ones, rather than being the job's own 16-bit
};

LayerDtype choose_layer_dtype(Call& call);

}  // namespace dropcast
