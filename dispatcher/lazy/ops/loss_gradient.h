// Cross-entropy's gradient as steps in the window. For widened logits it is fp32 and is cast at
// once, so pending it is stored in 16 bits alone.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::lazy {

// What cross-entropy's backward pass has. The statistics and gradients are columns, with one value
// for each row of the logits.
struct LossTerms {
  at::Tensor logits;
  at::Tensor targets;
  int64_t ignored_target;
  at::Tensor maxima;
  at::Tensor log_sums;
  at::Tensor gradients;
  at::Tensor divisor;  // of a mean
};

// The logits' gradient in fp32, with no history. It is undefined if the window declines it.
at::Tensor record_loss_gradient(const LossTerms& loss);

}  // namespace dropcast::lazy
