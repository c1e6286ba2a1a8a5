// Cross-entropy's gradient as steps in the window. For widened logits it is fp32 and is cast at
// once, so pending it is stored in 16 bits alone.
#pragma once

#include "kernels/later.h"

namespace dropcast::deferred {

// For kernels/later.h.
at::Tensor record_loss_gradient(const kernels::LossTerms& loss);

}  // namespace dropcast::deferred
