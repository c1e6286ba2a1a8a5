// A linear layer whose three products run in FP8, and whose result is bf16.
#pragma once

#include "dispatcher/layers/linear.h"
#include "dispatcher/tensors/fp8.h"

namespace dropcast {

// For plain tensors whose sizes fit each other, and a weight with FP8's widths both ways.
class Fp8Linear {
 public:
  Fp8Linear(at::Tensor input, at::Tensor weight, LoweredArgument bias, WeightOrder order);

  Fp8Wish wish_for_input() const;

  // `cached` holds the stored weight's pair, or is null.
  void multiply(Fp8Pair input, c10::Storage cached);
  // Against fp32: the mean over a sample's rows, or over its columns if that is more. It waits.
  double sampled_error() const;
  // The result. Only now is anything saved for the backward pass.
  at::Tensor finish();

 private:
  at::Tensor input_;
  at::Tensor weight_;
  LoweredArgument bias_;
  WeightOrder order_;
  Fp8Matrix transposed_input_;
  c10::Storage cached_;
  at::Tensor output_;
};

}  // namespace dropcast
