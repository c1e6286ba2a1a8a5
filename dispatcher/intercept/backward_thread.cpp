#include "dispatcher/intercept/backward_thread.h"

#include "dispatcher/launch/gpus.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/ready_queues.h"

namespace dropcast {
namespace {

// A thread's memory pool and its context do not reach the engine's threads, and must not reach the
// pass. A capture changes nothing, since libraries' handles must be those of the warm-up's thread.
bool stays_on_thread(c10::Device device) {
  if (!thread_mode().serves(c10::kCUDA) || this_thread().open_memory_pools > 0) return false;
  const runtime::Gpu* const gpu = gpu_of(device);
  return gpu != nullptr && gpu->is_in_primary_context();
}

}  // namespace

void keep_backward_passes_on_their_threads() {
  internals::keep_nodes_on_calling_thread(stays_on_thread);
}

}  // namespace dropcast
