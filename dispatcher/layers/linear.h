// The parts of a linear layer that its FP8 form shares.
#pragma once

#include <optional>

#include "dispatcher/call/call.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/products.h"
#include "policies/guard.h"

namespace dropcast {

// How a weight's two dimensions are ordered: as for `linear`, or as for `addmm`.
enum class WeightOrder : uint8_t { out_in, in_out };

struct LinearCall {
  at::Tensor input;
  at::Tensor weight;
  at::Tensor bias;  // may be undefined
  WeightOrder order;

  // If not, ATen is to raise.
  bool has_fitting_sizes() const;
};

// Nothing unless the operator is `linear`, or `addmm` with no factors.
std::optional<LinearCall> as_linear_call(const Call& call);

// Whether the call can run in bf16 on one of the two rungs that give an fp32 result.
bool suits_precise_linear(const Call& call, Rung rung);

Tensors linear_gradients_by_aten(const Backward& backward, const at::Tensor& input_values,
                                 const at::Tensor& weight_values, WeightOrder order,
                                 at::IntArrayRef input_sizes);

}  // namespace dropcast
