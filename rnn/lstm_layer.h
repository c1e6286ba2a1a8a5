// One direction of one LSTM layer, from cuBLAS products and a fused cell. The gates' sums and the
// cell state are fp32, and the weights' gradients are written in fp32.
#pragma once

#include "dispatcher/tensors/products.h"

namespace dropcast::rnn {

struct LstmLayer {
  LoweredArgument input;   // steps, batch, features
  LoweredArgument hidden;  // 1, batch, units
  at::Tensor cell;         // the same shape, in any of the three dtypes
  LoweredArgument input_weight;
  LoweredArgument hidden_weight;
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
