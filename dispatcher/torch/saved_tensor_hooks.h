// Lets dropcast stand between autograd and the job's hooks on saved tensors.
#pragma once

#include <torch/csrc/autograd/saved_variable_hooks.h>

#include <memory>

namespace dropcast::internals {

using SavedTensorHooks = std::unique_ptr<torch::autograd::SavedVariableHooks>;

// `wrap` gets the hooks for each tensor that is saved under any. Only the first call counts.
void wrap_saved_tensor_hooks(SavedTensorHooks (*wrap)(SavedTensorHooks));

}  // namespace dropcast::internals
