// What a job does with CUDA graphs and streams, none of which is an operator.
#pragma once

#include <c10/core/Stream.h>

namespace dropcast::internals {

// Each is called before the event, on its thread, but for `capture_ended`, which follows once for
// each `capture_begins`.
struct CudaListeners {
  void (*capture_begins)();
  void (*capture_ends)();
  void (*capture_ended)();
  void (*replay_begins)();
  void (*stream_chosen)(c10::Stream);
};

// Does nothing in a build of libtorch without CUDA.
void listen_to_cuda(const CudaListeners& listeners);

// Has `action` run before the job records an event, or waits for a stream or asks about one: all
// the ways for it to learn that work is done. Returns whether none will be missed.
bool call_before_cuda_waits(void (*action)());

}  // namespace dropcast::internals
