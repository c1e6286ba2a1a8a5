// ATen's own kernels, copies and memsets.
#include "dispatcher/replay/hooks.h"
#include "dispatcher/torch/cuda_calls.h"
#include "dispatcher/torch/device.h"

namespace dropcast::replay {
namespace {

using Sizes = std::array<uint32_t, 3>;  // a dim3 is passed in the same way

int (*real_launch)(void*, Sizes, Sizes, void**, size_t, void*) = nullptr;
int launch_or_queue(void* kernel, Sizes blocks, Sizes threads, void** values, size_t shared_bytes,
                    void* stream) {
  runtime::Replayer* const replayer = replayer_for_handle(stream);
  const Geometry geometry{blocks, threads,
                          static_cast<uint32_t>(std::min<size_t>(shared_bytes, UINT32_MAX))};
  if (replayer != nullptr && replayer->launch_known(kernel, geometry, values, stream)) return 0;
  submit();
  const int status = real_launch(kernel, blocks, threads, values, shared_bytes, stream);
  if (replayer != nullptr && status == 0) replayer->note_launched(kernel, geometry);
  return status;
}

// Attention's kernels ask for their shared memory again before each launch.
int (*real_set)(const void*, int, int) = nullptr;
int set_attribute(const void* kernel, int which, int value) {
  runtime::Replayer* const replayer = replayer_for(current_stream(c10::Device(c10::kCUDA)));
  if (replayer != nullptr && !replayer->note_setting(kernel, which, value)) submit();
  return real_set(kernel, which, value);
}

int (*real_fill)(void*, int, size_t, void*) = nullptr;
int fill_or_queue(void* target, int value, size_t bytes, void* stream) {
  runtime::Replayer* const replayer = replayer_for_handle(stream);
  if (replayer != nullptr && replayer->fill(target, static_cast<uint8_t>(value), bytes, stream))
    return 0;
  submit();
  return real_fill(target, value, bytes, stream);
}

int (*real_copy)(void*, const void*, size_t, int, void*) = nullptr;
int copy_or_queue(void* target, const void* source, size_t bytes, int kind, void* stream) {
  constexpr int kWithinDevice = 3;
  runtime::Replayer* const replayer = kind == kWithinDevice ? replayer_for_handle(stream) : nullptr;
  if (replayer != nullptr && replayer->copy(target, source, bytes, stream)) return 0;
  before_call(kind == kWithinDevice ? CudaCall::computes : CudaCall::ordered);
  return real_copy(target, source, bytes, kind, stream);
}

}  // namespace

void queue_launches() {
  using internals::replace_cuda_import;
  replace_cuda_import("__cudaLaunchKernel", real_launch, launch_or_queue);
  replace_cuda_import("cudaFuncSetAttribute", real_set, set_attribute);
  replace_cuda_import("cudaMemsetAsync", real_fill, fill_or_queue);
  replace_cuda_import("cudaMemcpyAsync", real_copy, copy_or_queue);
  replace_cuda_import("cudaMemcpyAsync, in c10", real_copy, copy_or_queue);
}

}  // namespace dropcast::replay
