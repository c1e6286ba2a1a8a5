#include "dispatcher/internals/cuda_events.h"

#include <dlfcn.h>

#include "dispatcher/internals/import_slots.h"

namespace dropcast::internals {
namespace {

constexpr const char* kCudaLibrary = "libtorch_cuda.so";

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

bool listen_to_cuda(const CudaListeners& listeners) {
  void* const library = dlopen(kCudaLibrary, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return true;
  cuda_listeners = listeners;
  const auto hook = [&]<typename Function>(const char* caller, const char* symbol, Function*& real,
                                           Function* replacement) {
    real = reinterpret_cast<Function*>(dlsym(library, symbol));
    return real != nullptr &&
           redirect_import(caller, symbol, reinterpret_cast<void*>(replacement)) > 0;
  };
  // Not libtorch's own changes of stream: NCCL's streams are none of the job's.
  return hook(kCudaLibrary, "cudaGraphLaunch", real_launch, launch_graph) &&
         hook(kCudaLibrary, "cudaStreamEndCapture", real_end_capture, end_capture) &&
         hook(kCudaLibrary, "cudaStreamBeginCapture", real_begin_capture, begin_capture) &&
         (!has_python_bindings() ||
          (hook(kPythonBindings, "_ZN3c104cuda20setCurrentCUDAStreamENS0_10CUDAStreamE",
                real_set_cuda_stream, set_stream<real_set_cuda_stream>) &&
           hook(kPythonBindings, "_ZN2at11accelerator16setCurrentStreamEN3c106StreamE",
                real_set_stream, set_stream<real_set_stream>)));
}

}  // namespace dropcast::internals
