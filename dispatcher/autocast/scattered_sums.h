// Sums whose kernels round after every term: scans, and sums over an index, as in the gradient of
// `h[edges]`. In 16 bits, a node with thousands of neighbours would lose most of them.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Sums in fp32, and gives the dtype that PyTorch would. Returns false, having done nothing, if the
// call is no such sum or its rule widens it anyway.
bool run_scattered_sum(Call& call);

}  // namespace dropcast
