// Runs backward passes over fp16 graphs with scaled gradients, of which the job sees nothing.
#pragma once

#include "dispatcher/internals/training_entries.h"

namespace dropcast::scaling {

// In place of the autograd engine's entry.
std::vector<at::Tensor> run_backward(const internals::BackwardPass& pass);

}  // namespace dropcast::scaling
