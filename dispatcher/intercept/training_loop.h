// Turns operators into the events of a training loop: a step, a backward pass, a
// write. Whatever follows those events is called from here alone, in a fixed order.
#pragma once

#include "dispatcher/call/call.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast::training_loop {

// These run the operators that open and close a profiler region, which is how torch.optim's steps
// reach the dispatcher.
void enter_region(Call& call);
void leave_region(Call& call);

// Before any other operator on the slow path.
void note_call(const Call& call);

// Before a backward node of dropcast's, whose work is no operator on its key.
void note_own_backward_node();

// Lives while an operator writes.
class Writes {
 public:
  explicit Writes(const Call& call);
  // On the fast path.
  explicit Writes(const at::Tensor& written) : cached_(/*finish_later=*/false) {
    cached_.add(written);
  }

 private:
  weight_cache::Writes cached_;
};

// Before any use of a storage, once some thread has stayed off while dropcast is in use.
void note_use_while_off(const c10::Storage& storage);

// No operator shows where a backward pass begins, so this takes over the autograd engine's entry.
void follow_passes();

// For the operator that reads a scalar. Returns false if it has yet to be run.
bool read_early(const c10::OperatorHandle& op, const Plan& plan, c10::DispatchKeySet keys,
                Stack& stack);

// dropcast has been switched on or off, so what it has learnt of the loop may no longer hold.
void start_afresh();

}  // namespace dropcast::training_loop
