// Where cuDNN expects each of an RNN's weights in its flat buffer.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string_view>

#include "dispatcher/tensors/packing.h"

namespace dropcast::rnn {

// The values of cudnnRNNMode_t.
enum class Cell : uint8_t { relu = 0, tanh = 1, lstm = 2, gru = 3 };

// From the name of an aten operator: lstm, gru, rnn_tanh or rnn_relu.
Cell cell_of(std::string_view operator_name);

struct Architecture {
  Cell cell;
  int64_t layers;
  bool bidirectional;
  bool has_biases;
};

// Whether PyTorch will hand an RNN with these weights, in `dtype`, to cuDNN.
bool runs_on_cudnn(at::TensorList weights, c10::ScalarType dtype);

// cuDNN's layout for these weights. It is asked once for each architecture, size and dtype. Null
// if the weights do not fit the architecture: PyTorch then reports that.
const Packing* cudnn_packing(const Architecture& architecture, at::TensorList weights,
                             c10::ScalarType dtype);

// Whether the weights already lie in one buffer of `dtype`, packed that way.
bool is_packed(at::TensorList weights, const Packing& packing, c10::ScalarType dtype);

}  // namespace dropcast::rnn
