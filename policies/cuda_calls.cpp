#include "policies/cuda_calls.h"

#include <algorithm>
#include <array>
#include <cctype>

namespace dropcast {
namespace {

// These tables hold the beginnings of names.
constexpr auto kLibraries =
    std::to_array<std::string_view>({"__cudaLaunch", "cuda", "cublas", "cudnn", "cudss", "cufft",
                                     "curand", "cusolver", "cusparse", "nccl", "nvshmem"});

// These only ask, describe or choose, and jobs call them between most launches.
constexpr auto kUnordered = std::to_array<std::string_view>({
    "cuCtxGet",
    "cuDeviceGet",
    "cuDevicePrimaryCtxGetState",
    "cuTensorMap",
    "cublasGetMathMode",
    "cublasGetPointerMode",
    "cublasLtGetVersion",
    "cublasLtMatmulAlgoGetHeuristic",
    "cublasLtMatmulDesc",
    "cublasLtMatmulPreference",
    "cublasLtMatrixLayout",
    "cublasSetMathMode",
    "cublasSetPointerMode",
    "cublasSetStream",
    "cudaDeviceCanAccessPeer",
    "cudaDeviceGet",
    "cudaDriverGetVersion",
    "cudaEventCreate",
    "cudaEventDestroy",
    "cudaEventElapsedTime",
    "cudaEventQuery",  // an event was recorded behind all earlier work
    "cudaFuncGetAttributes",
    "cudaGet",
    "cudaOccupancy",
    "cudaPeekAtLastError",
    "cudaPointerGetAttributes",
    "cudaRuntimeGetVersion",
    "cudaSetDevice",
    "cudaStreamGet",
    "cudaStreamIsCapturing",
    "cudaThreadExchangeStreamCaptureMode",
    "cudnnBackendCreateDescriptor",
    "cudnnBackendFinalize",
    "cudnnBackendGetAttribute",
    "cudnnCreateTensorDescriptor",
    "cudnnDestroyTensorDescriptor",
    "cudnnGet",
    "cudnnSetStream",
    "cudnnSetTensorNdDescriptor",
    "ncclCommGetAsyncError",  // a thread of PyTorch's polls it
    "ncclGet",
});

constexpr auto kComputing = std::to_array<std::string_view>(
    {"__cudaLaunch", "cuFuncSetAttribute", "cuLaunchKernel", "cublasGemm", "cublasLtMatmul",
     "cublasSetWorkspace", "cublasSgem", "cudaFuncSetAttribute", "cudaHostAlloc",
     "cudaLaunchKernel", "cudaMalloc", "cudaMemset", "cudnn"});

constexpr auto kAsking =
    std::to_array<std::string_view>({"cudaStreamBeginCapture", "cudaStreamQuery"});

}  // namespace

CudaCall kind_of_cuda_call(std::string_view function) {
  const auto begins_with = [&](std::string_view start) { return function.starts_with(start); };
  const bool is_drivers =
      begins_with("cu") && function.size() > 2 && std::isupper(function[2]) != 0;
  if (!is_drivers && std::ranges::none_of(kLibraries, begins_with)) return CudaCall::none;
  if (std::ranges::any_of(kUnordered, begins_with)) return CudaCall::none;
  if (std::ranges::any_of(kComputing, begins_with)) return CudaCall::computes;
  if (std::ranges::any_of(kAsking, begins_with)) return CudaCall::asks;
  if (function == "cudaDeviceSynchronize") return CudaCall::device_wait;
  return function == "cudaStreamSynchronize" ? CudaCall::wait : CudaCall::ordered;
}

}  // namespace dropcast
