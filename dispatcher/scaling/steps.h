// Keeps an optimizer's step from changing anything after an overflow.
#pragma once

#include <ATen/core/Tensor.h>

#include <memory>
#include <string_view>

namespace dropcast::scaling {

// Scaling's part of the thread's Step. `optimizer` is the name of its class.
struct StepState;
std::shared_ptr<StepState> begin_step(std::string_view optimizer);
// FSDP moves gradients to parameters that no backward pass shows, so the step has to name them.
void note_sharded_parameters(at::TensorList parameters);
void end_step(StepState& step);

// For backward passes that a step's closure runs. The first returns whether it is a later one, as
// in a line search, for which it is too late to skip the step.
bool begin_pass_in_step();
void end_pass_in_step();
// For optimizers that tell when their closure has returned.
void note_closure_returned();

// Before an operator writes to `tensor`.
void note_write(const at::Tensor& tensor);

}  // namespace dropcast::scaling
