// libcuda for the pretend GPUs. Its other functions only return success.
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "tests/support/pretend_cuda/machine.h"

namespace pretend {
namespace {

constexpr int kNotFound = 500;
constexpr int kRelaxedCapture = 2;

std::array<Handle, kGpus> primary_contexts{{{0}, {1}}};
thread_local Handle* chosen_context = nullptr;
thread_local std::vector<Handle*> pushed_contexts;
thread_local int capture_mode = 0;

// The runtime chooses a GPU's primary context without telling the driver here.
Handle* current_context() {
  if (chosen_gpu() < 0) return nullptr;
  const bool is_current = chosen_context != nullptr && chosen_context->gpu == chosen_gpu();
  return is_current ? chosen_context : &primary_contexts.at(chosen_gpu());
}

// A CUkernel has no context, and a CUfunction has the one that it was made in.
Kernel* load(std::string_view symbol, const Handle* context) {
  const bool moves_bytes = symbol.find("5bytes4") != std::string_view::npos;
  if (!moves_bytes) return new Kernel{std::string(symbol), 1, true, context};
  return new Kernel{symbol.find(kFill) != std::string_view::npos ? kFill : kCopy, sizeof(Copy)};
}

}  // namespace

extern "C" {

// A runtime that a library links statically needs far more of a driver. With these it gives up, as
// it does on one that is too old.
int cuDriverGetVersion(int* version) {
  return give(version, 0);
}
int cuGetProcAddress() {
  return kNotFound;
}
int cuGetProcAddress_v2() {
  return kNotFound;
}
int cuCtxSynchronize() {
  expect(captures_of_driver() == 0, "a whole GPU was waited for during a capture");
  return kSuccess;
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
int cuCtxSetCurrent(Handle* context) {
  chosen_context = context;
  return give(&chosen_gpu(), context == nullptr ? -1 : context->gpu);
}

// A context beside the primary one, as a green context is.
int cuCtxCreate_v4(Handle** context, void* /*settings*/, unsigned /*flags*/, int gpu) {
  give(context, new Handle{gpu});
  return cuCtxSetCurrent(*context);
}

int cuCtxPushCurrent_v2(Handle* context) {
  pushed_contexts.push_back(current_context());
  return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(Handle** context) {
  give(context, current_context());
  cuCtxSetCurrent(pushed_contexts.back());
  pushed_contexts.pop_back();
  return kSuccess;
}

int cuThreadExchangeStreamCaptureMode(int* mode) {
  return give(mode, std::exchange(capture_mode, *mode));
}

int cuStreamIsCapturing(const Handle* stream, int* status) {
  return give<int>(status, capture_of(stream) != 0);
}

// ATen loads the kernels that it compiles itself as modules.
int cuModuleLoadData(Handle** module) {
  return give(module, new_handle());
}

int cuModuleGetFunction(Kernel** function, const Handle* /*module*/, const char* name) {
  const std::string_view symbol(name);
  expect(current_context() != nullptr, "a kernel was loaded with no context");
  expect(capture_mode == kRelaxedCapture || symbol.find("dropcast") == std::string_view::npos,
         "a kernel was loaded in a way that a capture forbids");
  return give(function, load(symbol, current_context()));
}

int cuLibraryLoadData(Handle** library, const char* code) {
  expect(std::string_view(code).starts_with("\177ELF"), "a library is not a cubin");
  return give(library, new Handle{});
}

int cuLibraryGetKernel(Kernel** kernel, const Handle* /*library*/, const char* name) {
  return give(kernel, load(name, nullptr));
}

int cuLaunchKernel(const Kernel* kernel, unsigned blocks, unsigned /*y*/, unsigned /*z*/,
                   unsigned across, unsigned down, unsigned /*z*/, unsigned /*bytes*/,
                   Handle* stream, void*** arguments) {
  expect(current_context() != nullptr, "a kernel was launched with no context");
  expect(kernel->context == nullptr || kernel->context == current_context(),
         "a kernel was launched outside the context that it was loaded in");
  expect(blocks > 0 && across * down > 0 && across * down <= 1024, "a kernel's grid is not valid");
  Work work{kernel, {blocks, 1, 1}, {across, down, 1}, {}};
  // A generated kernel's one argument starts with the addresses of its buffers.
  for (void** buffer = arguments[0]; kernel->name == kGenerated && owner_of(*buffer) >= 0;
       ++buffer) {
    work.arguments += bytes_of(*buffer);
  }
  return run(work, stream);
}

}  // extern "C"
}  // namespace pretend
