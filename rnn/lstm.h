// A stack of one-way LSTM layers, for the sizes at which they beat cuDNN.
#pragma once

#include <c10/util/FunctionRef.h>

#include "rnn/lstm_layer.h"

namespace dropcast::rnn {

// The arguments of aten::lstm.input.
struct Lstm {
  at::Tensor input;
  std::vector<at::Tensor> state;
  std::vector<at::Tensor> parameters;
  bool has_biases;
  int64_t layers;
  double dropout;
  bool training;
  bool bidirectional;
  bool batch_first;

  // False leaves the call, and any error in it, to cuDNN.
  bool suits_kernel(c10::ScalarType dtype) const;

  // Give an argument's 16-bit values.
  using Shorten = c10::function_ref<LoweredArgument(const at::Tensor&)>;
  LstmLayer::Result run(Shorten shorten_data, Shorten shorten_weight) const;
};

}  // namespace dropcast::rnn
