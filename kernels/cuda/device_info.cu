#include <cuda_runtime.h>

#include "kernels/cuda/jobs.h"

namespace dropcast::cuda {
namespace {

// Looking this up fails if the build has no code for the card.
__global__ void probe() {}

}  // namespace

DeviceInfo current_device_info(const char*& error) {
  int device = 0;
  int multiprocessors = 0;
  int major = 0;
  int minor = 0;
  cudaError_t status = cudaGetDevice(&device);
  const auto read = [&](int& value, cudaDeviceAttr attribute) {
    if (status == cudaSuccess) status = cudaDeviceGetAttribute(&value, attribute, device);
  };
  read(multiprocessors, cudaDevAttrMultiProcessorCount);
  read(major, cudaDevAttrComputeCapabilityMajor);
  read(minor, cudaDevAttrComputeCapabilityMinor);
  cudaFuncAttributes attributes{};
  if (status == cudaSuccess) {
    status = cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe));
  }
  static_cast<void>(cudaGetLastError());
  if (status != cudaSuccess) {
    error = cudaGetErrorString(status);
    return {};
  }
  constexpr int kFirstWithFp8 = 89;  // Ada
  return {multiprocessors, static_cast<int16_t>(major), 10 * major + minor >= kFirstWithFp8};
}

}  // namespace dropcast::cuda
