#include "dispatcher/replay/hooks.h"

#include <ATen/detail/CUDAHooksInterface.h>

#include "dispatcher/launch/early_reads.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/cuda_calls.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/storage_barrier.h"

namespace dropcast::replay {
namespace {

int wait_beside_no_capture(c10::function_ref<int()> wait) {
  submit();
  const auto no_captures = hold_off_captures();
  return wait();
}

}  // namespace

void before_call(CudaCall kind) {
  submit();
  if (kind != CudaCall::computes) early_reads::note_obstacle();
  kind == CudaCall::asks ? early_reads::settle() : early_reads::settle_if_on_other_stream();
}

void install() {
  if (!options().replays || !at::CUDAHooksRegistry()->Has("CUDAHooks")) return;
  queue_launches();
  queue_cublas_calls();
  queue_cudnn_calls();
  if (!internals::announce_cuda_calls({before_call, before_wait, wait_beside_no_capture})) return;
  internals::call_at_uses_on_gpus(note_use_of);
  start_on_gpus();
}

runtime::Replayer* replayer_for_handle(const void* stream) {
  const c10::Stream current = current_stream(c10::Device(c10::kCUDA));
  if (current.native_handle() == stream) return replayer_for(current);
  before_call(CudaCall::asks);
  return nullptr;
}

LibraryCall& empty_call() {
  LibraryCall& call = this_thread().library_call;
  call.clear();
  return call;
}

}  // namespace dropcast::replay
