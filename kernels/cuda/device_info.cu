#include <cuda_runtime.h>

#include "kernels/cuda/jobs.h"

namespace dropcast::kernels::cuda {
namespace {

// Looking this up fails if the build has no code for the card.
__global__ void probe() {}

}  // namespace

DeviceInfo current_device_info() {
  int device = 0;
  DeviceInfo info;
  cudaFuncAttributes attributes{};
  const auto read = [&](int& value, cudaDeviceAttr attribute) {
    return cudaDeviceGetAttribute(&value, attribute, device) == cudaSuccess;
  };
  const bool usable =
      cudaGetDevice(&device) == cudaSuccess &&
      read(info.multiprocessors, cudaDevAttrMultiProcessorCount) &&
      read(info.generation, cudaDevAttrComputeCapabilityMajor) &&
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe)) == cudaSuccess;
  static_cast<void>(cudaGetLastError());
  return usable ? info : DeviceInfo();
}

}  // namespace dropcast::kernels::cuda
