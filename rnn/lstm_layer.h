// One direction of one LSTM layer, from cuBLAS products and a fused cell. The gates' sums and the
// cell state are fp32, and the weights' gradients are written in fp32.
#pragma once

#include "kernels/linear.h"

namespace dropcast::rnn {

struct LstmLayer {
  kernels::Operand input;   // steps, batch, features
  kernels::Operand hidden;  // 1, batch, units
  at::Tensor cell;          // the same shape, in any of the three dtypes
  kernels::Operand input_weight;
  kernels::Operand hidden_weight;
  at::Tensor input_bias;  // fp32. Both are undefined, or neither
  at::Tensor hidden_bias;

  struct Result {
    at::Tensor output;
    at::Tensor hidden;
    at::Tensor cell;  // fp32
  };
  Result run() const;
};

}  // namespace dropcast::rnn
