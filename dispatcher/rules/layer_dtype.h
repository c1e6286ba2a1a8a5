// Chooses the dtype that a layer, product or convolution runs in.
#pragma once

#include "dispatcher/call.h"

namespace dropcast {

struct LayerDtype {
  Dtype dtype;
  bool lowered;  // the results stand for fp32 ones, rather than being the job's own 16-bit
};

LayerDtype choose_layer_dtype(Call& call);

// The tensors that a layer or product computes with, less an addend and `out`.
using Operands = c10::SmallVector<const at::Tensor*, 4>;
Operands operands_of(const Call& call);

// Whether the call is a product of two matrices that is too small to gain from 16 bits.
bool is_small_matmul(const Call& call);

// A leaf that requires grad, or a view of one such as `weight.T`.
bool is_parameter(const at::Tensor& tensor);

}  // namespace dropcast
