#include "dispatcher/internals/cuda_events.h"

#include <dlfcn.h>

#include "dispatcher/internals/patches.h"

namespace dropcast::internals {
namespace {

CudaListeners cuda_listeners{};

int (*real_begin_capture)(void*, int) = nullptr;
int (*real_end_capture)(void*, void**) = nullptr;
int (*real_launch)(void*, void*) = nullptr;
void (*real_set_cuda_stream)(c10::Stream) = nullptr;  // a CUDAStream is a Stream and no more
void (*real_set_stream)(c10::Stream) = nullptr;

int begin_capture(void* stream, int mode) {
  cuda_listeners.capture_begins();
  const int status = real_begin_capture(stream, mode);
  if (status != 0) cuda_listeners.capture_ended();
  return status;
}

int end_capture(void* stream, void** graph) {
  const int status = real_end_capture(stream, graph);
  cuda_listeners.capture_ended();
  return status;
}

int launch_graph(void* graph, void* stream) {
  cuda_listeners.replay_begins();
  return real_launch(graph, stream);
}

template <auto& kReal>
void set_stream(c10::Stream stream) {
  cuda_listeners.stream_chosen(stream);
  kReal(stream);
}

}  // namespace

void listen_to_cuda(const CudaListeners& listeners) {
  void* const library = dlopen(patch_table::kCuda, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;
  cuda_listeners = listeners;
  const auto hook = [&]<typename Function>(Patch patch, Function*& real, Function* replacement) {
    real = reinterpret_cast<Function*>(dlsym(library, patch.row().symbol));
    return patch.record(real != nullptr && patch.redirect_imports(replacement));
  };
  hook("cudaGraphLaunch", real_launch, launch_graph);
  // A capture that was seen to begin must be seen to end.
  if (hook("cudaStreamEndCapture", real_end_capture, end_capture)) {
    hook("cudaStreamBeginCapture", real_begin_capture, begin_capture);
  }
  if (!has_python_bindings()) return;
  hook("setCurrentCUDAStream", real_set_cuda_stream, set_stream<real_set_cuda_stream>);
  hook("setCurrentStream", real_set_stream, set_stream<real_set_stream>);
}

}  // namespace dropcast::internals
