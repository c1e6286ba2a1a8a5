// Brings the launches of ATen and of its libraries into the queue. See Note [Replay].
#pragma once

#include "dispatcher/launch/replay.h"
#include "policies/cuda_calls.h"

namespace dropcast::replay {

// Once, after all other hooks on CUDA's functions. It does nothing if replay is off.
void install();

// These are its parts.
void queue_launches();
void queue_cublas_calls();
void queue_cudnn_calls();

// For a call to CUDA that is not queued.
void before_call(CudaCall kind);

// The same as `replayer_for`, for a cudaStream_t.
runtime::Replayer* replayer_for_handle(const void* stream);

// It is the thread's, and keeps its memory from one call to the next.
LibraryCall& empty_call();

}  // namespace dropcast::replay
