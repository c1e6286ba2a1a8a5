// Note [Scaled gradients]
//
// A gradient of 1e-9 is zero in fp16. A GradScaler multiplies the whole loss to prevent that, but
// the job's hooks then see scaled gradients, and steps are skipped. Here a linear layer that gets
// such a gradient multiplies it by 2^30, say, runs its products in fp16, and divides their results
// by 2^30 again.
//
// Before a backward pass runs, each node of its graph is set
// to take its gradient in fp32, whatever the dtype of its tensor. Views, sums and activations
// compute with that as it is, and so do hooks and the job's own Functions. Any other node that
// touches fp16 gets the gradient times a power of two, and its results are divided by that again.
//
// The factor is chosen on the device, from the gradient's norm and the norms of a layer's operands,
// so that no element of a product can overflow. No node knows another's factor. So no step is
// skipped, the host never waits, and passes, models and ranks have nothing to agree on.
//
// Only ATen's operators are added, on the node's own stream. So transforms, compilers and CUDA
// graphs take the scaling in as they do the formulas.
#pragma once

#include <torch/csrc/autograd/function.h>

namespace dropcast::scaling {

// Before each backward pass. It does nothing until fp16 has been chosen.
void prepare_pass(const std::vector<torch::autograd::Edge>& roots);

// A pass that starts from this loss is left to the job's own scaler, unless its graph has a
// layer with scaled operands.
void note_scaled_by_job(const at::Tensor& loss);

}  // namespace dropcast::scaling
