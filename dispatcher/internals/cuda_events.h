// What a job does with CUDA graphs and streams, none of which is an operator.
#pragma once

#include <c10/core/Stream.h>

namespace dropcast::internals {

// Each is called before the event, on its thread, but for `capture_ended`.
struct CudaListeners {
  void (*capture_begins)();
  void (*capture_ended)();
  void (*replay_begins)();
  void (*stream_chosen)(c10::Stream);
};

// Does nothing in a build of libtorch without CUDA.
void listen_to_cuda(const CudaListeners& listeners);

}  // namespace dropcast::internals
