// Counts the FLOPs of layers and products in forward passes. `dropcast.report()` gives them at any
// time, so they are always counted: a call costs a few multiplications and one atomic addition.
#pragma once

#include <cstdint>

#include "dispatcher/call/call.h"

namespace dropcast {

// A layer makes `fixed + per_result × n + under_root × √n` multiplications for n results. The
// operands are gone once the call has run, and n is not known before.
struct Multiplications {
  double fixed = 0;
  double per_result = 0;
  double under_root = 0;
};

// Before a call runs whose plan has a layer form.
Multiplications multiplications_of(const Call& call);

// After it has run.
void count_flops(const Call& call, const Multiplications& work, const at::Tensor& result);

// A FLOP is in only one of these. A forked child starts from zero.
struct FlopTotals {
  double wide;
  double in_16_bits;
  double in_fp8;
};
FlopTotals flop_totals();

}  // namespace dropcast
