// Note [Dry runs]
//
// To check a compiled model's layers, its graph is run once more than the job has asked for. That
// run must not add to a batch norm's statistics, write to a cache of keys, or send anything.
//
// So while a thread makes a dry run, an operator is refused before it runs if it would write to the
// job's memory, or if it is not ATen's, since nothing tells what such a one does. After a refused
// write, Python puts copies in place of those tensors and tries again. It also keeps the random
// state, and switches gradients off.
//
// - One call, one effect: the job's tensors keep their values and versions, and no call is counted.
// - A copy is made only of memory that is written, and dies after its last use.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "dispatcher/call/call.h"
#include "dispatcher/state/thread.h"

namespace dropcast::dry_run {

// Call it in the job's own grad mode.
void begin(at::TensorList jobs_tensors);
void end();

inline bool is_under_way() {
  return this_thread().dry_run != nullptr;
}

// Throws if the call must not run.
void admit(const Call& call);

// Whether a call has been refused that no copy would let run.
bool has_met_side_effect();

// The tensors, with copies in place of those on memory that a refused call would have written.
// Empty if there is none among them.
std::vector<at::Tensor> with_copies(std::vector<at::Tensor> tensors);

}  // namespace dropcast::dry_run
