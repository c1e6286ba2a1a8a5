// Attention's kernels take a mask only in the dtype of the queries.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Replaces the mask of a lowered attention call with one that means the same in `dtype`.
void fit_attention_mask(Call& call, Dtype dtype);

}  // namespace dropcast
