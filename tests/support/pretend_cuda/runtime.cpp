// libcudart for the pretend GPUs. Its other functions only return success.
#include <dlfcn.h>
#include <driver_types.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "tests/support/pretend_cuda/machine.h"

namespace pretend {
namespace {

constexpr size_t kMemory = size_t{16} << 30;
constexpr int kVersion = 13000;

struct Configuration {
  dim3 blocks;
  dim3 threads;
  size_t shared_bytes;
  Handle* stream;
};
thread_local Configuration next_launch{};
std::atomic<int> streams{0};
std::atomic<int> kernels{0};
std::atomic<uint64_t> captures{0};

}  // namespace

extern "C" {

int cudaGetDeviceCount(int* count) {
  return give(count, kGpus);
}
int cudaGetDevice(int* gpu) {
  return give(gpu, std::max(chosen_gpu(), 0));
}
int cudaDriverGetVersion(int* version) {
  return give(version, kVersion);
}
int cudaRuntimeGetVersion(int* version) {
  return give(version, kVersion);
}
int cudaDeviceCanAccessPeer(int* can) {
  return give(can, 0);
}
int cudaDeviceGetAttribute(int* value, int which) {
  return give(value, attribute(which));
}

// Since CUDA 12, choosing a GPU creates its context.
int cudaSetDevice(int gpu) {
  create_context(gpu);
  return give(&chosen_gpu(), gpu);
}

int cudaGetDeviceProperties(cudaDeviceProp* gpu) {
  *gpu = {.name = "Pretend"};
  gpu->major = attribute(cudaDevAttrComputeCapabilityMajor);
  gpu->minor = attribute(cudaDevAttrComputeCapabilityMinor);
  gpu->multiProcessorCount = attribute(cudaDevAttrMultiProcessorCount);
  gpu->totalGlobalMem = kMemory;
  gpu->warpSize = 32;
  gpu->maxBlocksPerMultiProcessor = 16;
  gpu->maxThreadsPerMultiProcessor = gpu->maxThreadsPerBlock = 1024;
  gpu->regsPerBlock = gpu->regsPerMultiprocessor = 1 << 16;
  gpu->sharedMemPerBlock = gpu->sharedMemPerBlockOptin = gpu->sharedMemPerMultiprocessor = 48 << 10;
  std::ranges::fill(gpu->maxGridSize, 65535);
  gpu->maxGridSize[0] = attribute(cudaDevAttrMaxGridDimX);
  std::ranges::fill(gpu->maxThreadsDim, 1024);
  return kSuccess;
}

const char* cudaGetErrorString() {
  return "pretend error";
}
const char* cudaGetErrorName() {
  return "cudaErrorPretend";
}

int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned /*version*/,
                                     uint64_t /*flags*/, int* status) {
  give(status, kSuccess);
  return give(function, dlsym(RTLD_DEFAULT, name));
}

// Memory.

int cudaMalloc(void** address, size_t bytes) {
  return give(address, allocate(bytes));
}
int cudaHostAlloc(void** address, size_t bytes) {
  return give(address, std::calloc(1, bytes));
}

int cudaMemGetInfo(size_t* spare, size_t* total) {
  use_gpu();
  return give(spare, *total = kMemory);
}

int cudaMemcpy(void* target, const void* source, size_t bytes) {
  use_gpu();
  return copy({target, source, bytes});
}
int cudaMemsetAsync(void* target, int value, size_t bytes) {
  return fill({target, bytes, static_cast<uint8_t>(value)});
}
int cudaFree() {
  log("free");
  return kSuccess;
}
int cudaMemcpyAsync(void* target, const void* source, size_t bytes) {
  return cudaMemcpy(target, source, bytes);
}

int cudaPointerGetAttributes(cudaPointerAttributes* facts, const void* address) {
  const int gpu = owner_of(address);
  return give(facts,
              {.type = gpu < 0 ? cudaMemoryTypeUnregistered : cudaMemoryTypeDevice, .device = gpu});
}

// Streams and events.

int cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  give(least, 0);
  return give(greatest, -3);
}
int cudaStreamCreateWithPriority(Handle** stream) {
  return give(stream, new Handle{use_gpu(), ++streams});
}
int cudaStreamCreateWithFlags(Handle** stream) {
  return cudaStreamCreateWithPriority(stream);
}
int cudaStreamWaitEvent() {
  log("wait for an event");
  return kSuccess;
}
int cudaEventCreateWithFlags(Handle** event) {
  return give(event, new_handle());
}
int cudaEventDestroy(const Handle* event) {
  delete event;
  return kSuccess;
}

int cudaEventRecord(const Handle* event, const Handle* stream) {
  expect_same_gpu("an event", event->gpu, gpu_of(stream));
  log("event");
  return kSuccess;
}
int cudaEventRecordWithFlags(const Handle* event, const Handle* stream) {
  return cudaEventRecord(event, stream);
}

int cudaEventSynchronize() {
  log("wait for the host's event");
  return kSuccess;
}

int cudaDeviceSynchronize() {
  expect(captures_of_driver() == 0, "a whole GPU was waited for during a capture");
  use_gpu();
  log("wait");
  return kSuccess;
}
int cudaStreamSynchronize() {
  use_gpu();
  log("wait");
  return kSuccess;
}

// Graphs.

int cudaStreamBeginCapture(Handle* stream) {
  return give(&stream->capture, ++captures);
}
int cudaStreamBeginCaptureToGraph(Handle* stream) {
  return cudaStreamBeginCapture(stream);
}

int cudaStreamEndCapture(Handle* stream, Handle** graph) {
  stream->capture = 0;
  return give(graph, new_handle());
}

int cudaStreamIsCapturing(const Handle* stream, int* status) {
  return give<int>(status, capture_of(stream) != 0);
}

int cudaStreamGetCaptureInfo(Handle* stream, int* status, uint64_t* number, Handle** graph,
                             void** last_nodes, void** edges, size_t* count) {
  give(number, capture_of(stream));
  give(graph, stream);
  give<void*>(last_nodes, nullptr);
  give<void*>(edges, nullptr);
  give<size_t>(count, 0);
  return cudaStreamIsCapturing(stream, status);
}

int cudaGraphGetNodes(Handle* /*graph*/, void* /*nodes*/, size_t* count) {
  return give<size_t>(count, 1);
}
int cudaGraphInstantiateWithFlags(Handle** runnable) {
  return give(runnable, new_handle());
}

// torch.cond adds a node whose branches are graphs of their own.
int cudaGraphAddNode(Handle** node, Handle* /*graph*/, void* /*earlier*/, void* /*edges*/,
                     size_t /*count*/, cudaGraphNodeParams* facts) {
  facts->conditional.phGraph_out = new cudaGraph_t[2]{};
  return give(node, new_handle());
}

// What nvcc's code for a launch calls.

int cudaFuncGetAttributes(cudaFuncAttributes* kernel) {
  *kernel = {.maxThreadsPerBlock = 1024, .numRegs = 32};
  kernel->binaryVersion = kernel->ptxVersion = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                                               attribute(cudaDevAttrComputeCapabilityMinor);
  return kSuccess;
}
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks) {
  return give(blocks, 2);
}

void* __cudaRegisterFatBinary() {
  static Handle binary{};
  return &binary;
}

int __cudaGetKernel(Kernel** kernel) {
  return give(kernel, new Kernel{"aten" + std::to_string(++kernels)});
}

int __cudaPushCallConfiguration(dim3 blocks, dim3 threads, size_t bytes, Handle* stream) {
  return give(&next_launch, {blocks, threads, bytes, stream});
}
int __cudaPopCallConfiguration(dim3* blocks, dim3* threads, size_t* bytes, Handle** stream) {
  give(blocks, next_launch.blocks);
  give(threads, next_launch.threads);
  give(bytes, next_launch.shared_bytes);
  return give(stream, next_launch.stream);
}
int __cudaLaunchKernel(const Kernel* kernel, dim3 blocks, dim3 threads, void** /*arguments*/,
                       size_t /*bytes*/, Handle* stream) {
  return run({kernel, {blocks.x, blocks.y, blocks.z}, {threads.x, threads.y, threads.z}, {}},
             stream);
}

}  // extern "C"
}  // namespace pretend
