// libcuda for the pretend GPUs. Its other functions only return success.
#include <array>
#include <vector>

#include "tests/support/pretend_cuda/machine.h"

namespace pretend {
namespace {

constexpr int kNotFound = 500;

std::array<Handle, kGpus> primary_contexts{{{0}, {1}}};
thread_local std::vector<int> pushed_gpus;

Handle* current_context() {
  return chosen_gpu() < 0 ? nullptr : &primary_contexts.at(chosen_gpu());
}

}  // namespace

extern "C" {

// The runtime that dropcast links statically needs far more of a driver. With these it gives up, as
// it does on one that is too old, and ATen's kernels take the place of the hand-written ones.
int cuDriverGetVersion(int* version) {
  return give(version, 0);
}
int cuGetProcAddress() {
  return kNotFound;
}
int cuGetProcAddress_v2() {
  return kNotFound;
}
int cuGetExportTable() {
  return kNotFound;
}

int cuGetErrorString(int /*error*/, const char** text) {
  return give<const char*>(text, "pretend error");
}
int cuDeviceGet(int* gpu, int index) {
  return give(gpu, index);
}
int cuDeviceGetAttribute(int* value, int which) {
  return give(value, attribute(which));
}

int cuDevicePrimaryCtxGetState(int gpu, unsigned* flags, int* is_active) {
  give(flags, 0U);
  return give<int>(is_active, has_context(gpu));
}

int cuDevicePrimaryCtxRetain(Handle** context, int gpu) {
  create_context(gpu);
  return give(context, &primary_contexts.at(gpu));
}

int cuCtxGetCurrent(Handle** context) {
  return give(context, current_context());
}
int cuCtxGetDevice(int* gpu) {
  return give(gpu, chosen_gpu());
}
int cuCtxSetCurrent(const Handle* context) {
  return give(&chosen_gpu(), context == nullptr ? -1 : context->gpu);
}

int cuCtxPushCurrent_v2(const Handle* context) {
  pushed_gpus.push_back(chosen_gpu());
  return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(Handle** context) {
  give(context, current_context());
  chosen_gpu() = pushed_gpus.back();
  pushed_gpus.pop_back();
  return kSuccess;
}

int cuStreamIsCapturing(const Handle* stream, int* status) {
  return give<int>(status, capture_of(stream) != 0);
}

int cuModuleLoadData(Handle** module) {
  return give(module, new_handle());
}
int cuModuleGetFunction(Handle** kernel, Handle* module) {
  return give(kernel, module);
}

// A generated kernel's one argument starts with the addresses of its buffers.
int cuLaunchKernel(const Handle* kernel, unsigned /*blocks*/, unsigned /*y*/, unsigned /*z*/,
                   unsigned /*threads*/, unsigned /*y*/, unsigned /*z*/, unsigned /*bytes*/,
                   const Handle* /*stream*/, void*** arguments) {
  const int gpu = use_gpu();
  __atomic_add_fetch(&pretend_generated_launches[gpu], 1, __ATOMIC_RELAXED);
  expect_same_gpu("a generated kernel", kernel->gpu, gpu);
  for (void** buffer = arguments[0]; owner_of(*buffer) >= 0; ++buffer) {
    expect_same_gpu("a generated kernel's buffer", owner_of(*buffer), gpu);
  }
  return kSuccess;
}

}  // extern "C"
}  // namespace pretend
