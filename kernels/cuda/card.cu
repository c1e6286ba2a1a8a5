#include <cuda_runtime.h>

#include "kernels/cuda/jobs.h"

namespace dropcast::kernels::cuda {
namespace {

// Looking this up fails if the build has no code for the card.
__global__ void probe() {}

}  // namespace

Card current_card() {
  int device = 0;
  Card card;
  cudaFuncAttributes attributes{};
  const auto read = [&](int& value, cudaDeviceAttr attribute) {
    return cudaDeviceGetAttribute(&value, attribute, device) == cudaSuccess;
  };
  const bool usable =
      cudaGetDevice(&device) == cudaSuccess &&
      read(card.multiprocessors, cudaDevAttrMultiProcessorCount) &&
      read(card.generation, cudaDevAttrComputeCapabilityMajor) &&
      cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(probe)) == cudaSuccess;
  static_cast<void>(cudaGetLastError());
  return usable ? card : Card();
}

}  // namespace dropcast::kernels::cuda
