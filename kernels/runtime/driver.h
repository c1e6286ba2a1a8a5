// The CUDA driver. On a machine without one, each of its functions fails.
#pragma once

#include <cstddef>

#include "support/library.h"

namespace dropcast::runtime {

struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  Function<unsigned> start{library, "cuInit"};
  Function<int*> version{library, "cuDriverGetVersion"};
  Function<int, const char**> describe{library, "cuGetErrorString"};
  Function<int*, int> device{library, "cuDeviceGet"};
  Function<int*, int, int> attribute{library, "cuDeviceGetAttribute"};
  Function<void**, int> primary_context{library, "cuDevicePrimaryCtxRetain"};
  Function<void**> current_context{library, "cuCtxGetCurrent"};
  Function<int*> current_device{library, "cuCtxGetDevice"};
  Function<void*> push_context{library, "cuCtxPushCurrent_v2"};
  Function<void**> pop_context{library, "cuCtxPopCurrent_v2"};
  Function<void**, const void*, void*, void**, unsigned, void*, void**, unsigned> load_library{
      library, "cuLibraryLoadData"};
  Function<void**, void*, const char*> kernel{library, "cuLibraryGetKernel"};
  Function<void**, const void*> load_module{library, "cuModuleLoadData"};
  Function<void**, void*, const char*> function{library, "cuModuleGetFunction"};
  Function<void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
           void**, void**>
      launch{library, "cuLaunchKernel"};
  Function<void**, unsigned> new_stream{library, "cuStreamCreate"};
  Function<void*> wait_for{library, "cuStreamSynchronize"};
  Function<void*, int*> is_capturing{library, "cuStreamIsCapturing"};
  Function<int*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};
};

const Driver& driver();

// Throws std::runtime_error, with the driver's words, unless the status is success.
void check(int status);

// While it lives, a capture does not forbid this thread to allocate, or to wait for other streams.
class BesideCapture {
 public:
  BesideCapture() { driver().exchange_capture_mode(&mode_); }
  BesideCapture(const BesideCapture&) = delete;
  BesideCapture& operator=(const BesideCapture&) = delete;
  ~BesideCapture() { driver().exchange_capture_mode(&mode_); }

 private:
  int mode_ = 2;  // CU_STREAM_CAPTURE_MODE_RELAXED
};

}  // namespace dropcast::runtime
