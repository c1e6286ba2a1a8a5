// Note [FP8]
//
// FP8 ends at 448 and has two digits or fewer, so an input whose largest value is 3,000 must be
// scaled down first, and one outlier can leave the rest at zero. Such an input is multiplied by
// 1/8, and cuBLASLt multiplies the product by 8 again. If too little is left of the small values,
// the layer goes back to bf16.
//
// FP8 is a way to run a bf16 linear layer, and no dtype of any tensor that the job can see. Each of
// the layer's three products takes operands that are scaled by their own largest values, found on
// the device. Nothing is carried from step to step, so there is no state to save or to agree on.
//
// Now and then a sample of the result is held against fp32's, before the job gets it. After too
// large an error, that call and all later ones run in bf16.
//
// - Copies of weights and of shared inputs come from the two caches, with their promises. A graph
//   holds the quantising itself, and is not sampled.
// - One call, one effect: a result that is given up has saved nothing, and left no history.
// - What is learnt of a layer stays with its weight. Only the search for heads looks at the order
//   of a thread's calls, and all it can do is to keep a layer in bf16.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether the dtype or a rule asks for FP8 anywhere.
bool may_use_fp8();

// For any layer or product of a forward pass, which is to run in `dtype`. False, with nothing done,
// if it is not for FP8.
bool run_in_fp8(Call& call, Dtype dtype);

}  // namespace dropcast
