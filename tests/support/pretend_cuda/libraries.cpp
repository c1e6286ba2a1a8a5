// cuBLAS, cuBLASLt, NCCL and NVML for the pretend GPUs. Their other functions only return success.
#include <driver_types.h>

#include <algorithm>
#include <array>

#include "tests/support/pretend_cuda/machine.h"

namespace pretend {

// cublasLtMatmulHeuristicResult_t.
struct Heuristic {
  std::array<uint64_t, 8> algorithm;
  size_t workspace;
  std::array<int, 6> rest;
};

extern "C" {

int cublasCreate_v2(Handle** handle) {
  return give(handle, new_handle());
}
int cublasLtCreate(Handle** handle) {
  return give(handle, new_handle());
}
int cublasLtMatmulDescCreate(Handle** description) {
  return give(description, new Handle{});
}
int cublasLtMatrixLayoutCreate(Handle** layout) {
  return give(layout, new Handle{});
}
int cublasLtMatmulPreferenceCreate(Handle** preference) {
  return give(preference, new Handle{});
}

int cublasLtMatmulAlgoGetHeuristic(const Handle* handle, void* /*description*/, void* /*a*/,
                                   void* /*b*/, void* /*c*/, void* /*d*/, void* /*preference*/,
                                   int /*wanted*/, Heuristic* results, int* found) {
  expect_same_gpu("a cuBLASLt handle", handle->gpu, use_gpu());
  *results = {{}, 4096, {}};
  return give(found, 1);
}

int cublasLtMatmul(const Handle* handle, void* /*description*/, void* /*alpha*/, const void* a,
                   void* /*layout*/, const void* b, void* /*layout*/, void* /*beta*/, void* /*c*/,
                   void* /*layout*/, const void* d, void* /*layout*/, void* /*algorithm*/,
                   const void* workspace, size_t /*bytes*/, const Handle* stream) {
  const int gpu = use_gpu();
  __atomic_add_fetch(&pretend_products[gpu], 1, __ATOMIC_RELAXED);
  expect_same_gpu("a cuBLASLt handle", handle->gpu, gpu);
  expect_same_gpu("a product's stream", gpu_of(stream), gpu);
  for (const void* const memory : {a, b, d, workspace}) {
    if (memory != nullptr) expect_same_gpu("a product's memory", owner_of(memory), gpu);
  }
  return kSuccess;
}

int ncclCommInitAll(Handle** communicators, int count) {
  std::generate_n(communicators, count, [] { return new Handle{}; });
  return kSuccess;
}

// Without these, torch would count the machine's real GPUs.
int nvmlDeviceGetCount_v2(unsigned* count) {
  return give<unsigned>(count, kGpus);
}

int nvmlDeviceGetHandleByIndex_v2(int index, Handle** gpu) {
  constexpr int kInvalidArgument = 2;
  return index < kGpus ? give(gpu, new Handle{index}) : kInvalidArgument;
}

int nvmlDeviceGetCudaComputeCapability(const Handle* /*gpu*/, int* major, int* minor) {
  give(major, attribute(cudaDevAttrComputeCapabilityMajor));
  return give(minor, attribute(cudaDevAttrComputeCapabilityMinor));
}

}  // extern "C"
}  // namespace pretend
