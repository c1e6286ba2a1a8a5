// Note [Phases]
//
// One `torch.mm` should be lowered in a model's forward pass, and not inside an optimizer's step,
// where Shampoo uses it on the weights' statistics.
//
// A job under torch.autocast closes its scope before the backward pass and the optimizer's step. No
// scope closes around dropcast, so it works out which part of the job each operator belongs to:
//
// - While autograd's engine runs a node, it is the backward pass. A checkpoint's recomputation must
//   cast as its first run did, so it counts as forward. It shows by entering torch.autocast inside
//   the pass, or by switching grad mode on inside a custom Function.
// - Inside an optimizer's step, with grad mode off, weights are being updated and nothing is
//   lowered. A step's closure is forward again, from its first operator that builds a graph until a
//   backward pass has run.
// - Under export nothing is lowered, since the program will run where dropcast is not.
//
// The answer rests on the calling thread's state, so one thread's step does not change another's
// casts. Of other threads it reads only the number of the latest backward pass.
#pragma once

#include <c10/core/DeviceType.h>
#include <c10/core/DispatchKeySet.h>

#include "dispatcher/state/thread.h"
#include "policies/phase.h"
#include "policies/promotion.h"

namespace dropcast {

struct Context {
  Phase phase;
  Dtype target;                // the 16-bit dtype in force; Undefined if there is none
  bool shows_16_bits = false;  // the job has asked for them, as with torch.autocast
};

// `autocast_on` is the native flag for `device`, as the job left it.
Context current_context(c10::DeviceType device, c10::DispatchKeySet keys, bool autocast_on);

// Note [Module rules]
//
// Python puts `torch.autocast(dtype=torch.float32, enabled=False)` around a module with the rule
// fp32. Unlike a flag of ours, that scope is restored by checkpoints, and is traced and guarded by
// torch.compile. It is a fence, and its dtype tells it from the job's.
bool is_in_fp32_module(c10::DeviceType device);

void enter_step(Step step);
// Does nothing outside a step.
void leave_step();
inline bool inside_optimizer_step() {
  return this_thread().step.has_value();
}

void note_closure_running();
void note_backward_pass(int id);
// -1 until there has been one.
int latest_backward_pass();
// Changes with each optimizer's step and each backward pass that dropcast notices, on any thread.
int64_t progress_of_training();

}  // namespace dropcast
