#include "dispatcher/torch/ready_queues.h"

#include <torch/csrc/autograd/engine.h>

#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

using Queue = std::shared_ptr<torch::autograd::ReadyQueue>;

bool (*keeps_node)(c10::Device) = nullptr;
Queue (*real_ready_queue)(void* engine, Queue, c10::Device) = nullptr;

Queue ready_queue(void* engine, Queue of_caller, c10::Device device) {
  // The engine first asks for the root of a pass, before that runs. Its own threads never do so.
  thread_local const void* own_queue = nullptr;
  if (backward_pass_id() < 0) own_queue = of_caller.get();
  if (device.is_cuda() && own_queue == of_caller.get() && keeps_node(device)) return of_caller;
  return real_ready_queue(engine, std::move(of_caller), device);
}

}  // namespace

void keep_nodes_on_calling_thread(bool (*keeps)(c10::Device gpu)) {
  keeps_node = keeps;
  Patch("Engine::ready_queue").interpose(real_ready_queue, ready_queue);
}

}  // namespace dropcast::internals
