// Reads from a call the facts by which `policies/model_maths` tells a model from other maths.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

bool is_model_maths(const Call& call);

// Whether the call is `addmm` as a linear layer uses it: a weight, a bias vector and no factors.
bool is_linear_layer(const Call& call);

}  // namespace dropcast
