// Keeps an optimizer's step from changing anything after an overflow.
#pragma once

#include <ATen/core/Tensor.h>

#include <string_view>

namespace dropcast::scaling {

// `optimizer` is the name of its class. Of nested steps, only the outermost counts.
void begin_step(std::string_view optimizer);
// FSDP moves gradients to parameters that no backward pass shows, so the step has to name them.
void note_sharded_parameters(at::TensorList parameters);
void end_step();

// For backward passes that a step's closure runs. The first returns whether it is a later one, as
// in a line search, for which it is too late to skip the step.
bool begin_pass_in_step();
void end_pass_in_step();
// For optimizers that tell when their closure has returned.
void note_closure_returned();

// Before an operator writes to `tensor`.
void note_write(const at::Tensor& tensor);

}  // namespace dropcast::scaling
