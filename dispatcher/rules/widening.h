// Note [Widening]
//
// Turns a lowered tensor into the fp32 tensor that it stands for, keeping its identity.
//
// The whole storage is widened, so aliases stay aliases: each follows at its next use. Streams keep
// their order through `copy_to_replace`. Memory that a graph or another library holds stays as it
// is.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

enum class Occasion : uint8_t {
  write,       // an operator is about to write to the tensor, on the current stream
  assignment,  // it becomes a model's state. To the job that is no work on any stream
};

// Does nothing, and returns false, for a tensor that is not lowered or cannot be widened.
bool widen_in_place(const at::Tensor& tensor, Occasion occasion);

// If an alias of the tensor has been widened, widens it too.
void follow_widening(const at::TensorBase& tensor);

}  // namespace dropcast
