#include "dispatcher/torch/cuda_events.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <exception>
#include <mutex>
#include <set>

#include "dispatcher/torch/cuda_calls.h"
#include "support/forks.h"

namespace dropcast::internals {
namespace {

CudaListeners cuda_listeners{};

int (*real_begin_capture)(void*, int) = nullptr;
int (*real_end_capture)(void*, void**) = nullptr;
int (*real_launch)(void*, void*) = nullptr;
void (*real_set_cuda_stream)(c10::Stream) = nullptr;  // a CUDAStream is a Stream and no more
void (*real_set_stream)(c10::Stream) = nullptr;

// The streams on which a whole graph's capture was seen to begin. A branch of torch.cond is
// captured on a stream of its own: it begins with another function, but ends with the same one.
struct CapturingStreams {
  std::mutex mutex;
  std::set<void*> streams;

  void add(void* stream) {
    const std::lock_guard lock(mutex);
    streams.insert(stream);
  }
  bool remove(void* stream) {
    const std::lock_guard lock(mutex);
    return streams.erase(stream) > 0;
  }
};

int begin_capture(void* stream, int mode) {
  cuda_listeners.capture_begins();
  const int status = real_begin_capture(stream, mode);
  status == 0 ? per_process<CapturingStreams>().add(stream) : cuda_listeners.capture_ended();
  return status;
}

int end_capture(void* stream, void** graph) {
  std::exception_ptr failure;
  try {
    cuda_listeners.capture_ends();
  } catch (...) {
    failure = std::current_exception();  // the capture must end all the same
  }
  const int status = real_end_capture(stream, graph);
  if (per_process<CapturingStreams>().remove(stream)) cuda_listeners.capture_ended();
  if (failure && status == 0) std::rethrow_exception(failure);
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

void (*before_waiting)() = nullptr;

// `kWhich` only gives each hook its own `real`.
template <auto kWhich, typename Result, typename... Arguments>
struct WaitHook {
  static Result call(Arguments... arguments) {
    before_waiting();
    return real(arguments...);
  }
  static inline Result (*real)(Arguments...) = nullptr;
};

void* announced_function_of(Patch patch) {
  return announced(patch.row().symbol, definition_for(patch_table::kCuda, patch.row().symbol));
}

template <int kWhich, typename Result, typename... Arguments>
bool hook_import(Patch patch) {
  using Hook = WaitHook<kWhich, Result, Arguments...>;
  Hook::real = reinterpret_cast<decltype(Hook::real)>(announced_function_of(patch));
  if (Hook::real == nullptr) return patch.record(false);
  redirect_import(kMainProgram, patch.row().symbol, reinterpret_cast<void*>(Hook::call));
  return patch.redirect_imports(Hook::call);
}

using DeviceGuardImpl = c10::impl::DeviceGuardImplInterface;

template <int kWhich, typename Result, typename... Arguments>
bool hook_virtual(void** table, Result (DeviceGuardImpl::*member)(Arguments...) const) {
  using Hook = WaitHook<kWhich, Result, const DeviceGuardImpl*, Arguments...>;
  return replace_virtual(table, member, Hook::real, Hook::call);
}

}  // namespace

bool call_before_cuda_waits(void (*action)()) {
  if (!has_library(patch_table::kCuda) || !c10::impl::hasDeviceGuardImpl(c10::kCUDA)) return false;
  before_waiting = action;
  void** const table = *reinterpret_cast<void** const*>(c10::impl::getDeviceGuardImpl(c10::kCUDA));
  return Patch("CUDAGuardImpl table")
             .record(hook_virtual<0>(table, &DeviceGuardImpl::record) &&
                     hook_virtual<1>(table, &DeviceGuardImpl::queryStream) &&
                     hook_virtual<2>(table, &DeviceGuardImpl::synchronizeStream) &&
                     hook_virtual<3>(table, &DeviceGuardImpl::synchronizeDevice)) &&
         hook_import<4, int, void*, void*>("cudaEventRecord") &&
         hook_import<5, int, void*, void*, unsigned>("cudaEventRecordWithFlags") &&
         hook_import<6, int, void*>("cudaStreamSynchronize") &&
         hook_import<7, int>("cudaDeviceSynchronize") &&
         hook_import<8, void>("device_synchronize") &&
         hook_import<9, void, const void*>("CUDAStream::synchronize") &&
         hook_import<10, bool, const void*>("CUDAStream::query") && real_launch != nullptr &&
         real_begin_capture != nullptr;
}

void listen_to_cuda(const CudaListeners& listeners) {
  if (!has_library(patch_table::kCuda)) return;
  cuda_listeners = listeners;
  const auto hook = []<typename Function>(Patch patch, Function*& real, Function* replacement) {
    real = reinterpret_cast<Function*>(announced_function_of(patch));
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
