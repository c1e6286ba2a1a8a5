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

thread_local Handle* stream_of_launch = nullptr;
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
  std::memmove(target, source, bytes);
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
  return give(stream, new_handle());
}
int cudaStreamCreateWithFlags(Handle** stream) {
  return give(stream, new_handle());
}
int cudaEventCreateWithFlags(Handle** event) {
  return give(event, new_handle());
}

int cudaEventRecord(const Handle* event, const Handle* stream) {
  expect_same_gpu("an event", event->gpu, gpu_of(stream));
  return kSuccess;
}
int cudaEventRecordWithFlags(const Handle* event, const Handle* stream) {
  return cudaEventRecord(event, stream);
}

int cudaDeviceSynchronize() {
  use_gpu();
  return kSuccess;
}
int cudaStreamSynchronize() {
  return cudaDeviceSynchronize();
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

int __cudaPushCallConfiguration(dim3 /*grid*/, dim3 /*block*/, size_t /*bytes*/, Handle* stream) {
  return give(&stream_of_launch, stream);
}
int __cudaPopCallConfiguration(dim3* /*grid*/, dim3* /*block*/, size_t* /*bytes*/,
                               Handle** stream) {
  return give(stream, stream_of_launch);
}
int __cudaLaunchKernel(void* /*kernel*/, dim3 /*grid*/, dim3 /*block*/, void** /*arguments*/,
                       size_t /*bytes*/, const Handle* stream) {
  expect_same_gpu("the stream of an ATen kernel", gpu_of(stream), use_gpu());
  return kSuccess;
}

}  // extern "C"
}  // namespace pretend
