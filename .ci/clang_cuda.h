// The little of nvcc's built-in environment that clang-tidy needs to parse the kernels.
#pragma once

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))

// clang-format off
#include <cstdlib>  // first, since clang's own <new> needs malloc
// clang-format on

#include <cuda_runtime.h>
#include <device_launch_parameters.h>

#include <cassert>
#include <cstdint>

#pragma clang force_cuda_host_device begin
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#pragma clang force_cuda_host_device end

extern "C" int cudaConfigureCall(dim3, dim3, size_t = 0, cudaStream_t = nullptr);
extern "C" unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void* = nullptr);
__device__ float fabsf(float);
__device__ float copysignf(float, float);
__device__ float fmaxf(float, float);
__device__ float fminf(float, float);
__device__ double fmax(double, double);
__device__ double fmin(double, double);
__device__ double sqrt(double);
__device__ float ldexpf(float, int);
__device__ int ilogbf(float);
__device__ int ilogb(double);
__device__ float fmaf(float, float, float);
__device__ float rsqrtf(float);
__device__ float expf(float);
__device__ float __expf(float);
__device__ float logf(float);
__device__ float tanhf(float);
__device__ float __uint_as_float(unsigned);
__device__ float __shfl_xor_sync(unsigned, float, int);
__device__ uint2 __ldcs(const uint2*);
__device__ uint4 __ldcs(const uint4*);
__device__ void __syncthreads();
__device__ int __syncthreads_or(int);
__device__ void __assert_fail(const char*, const char*, unsigned, const char*);
__device__ bool isinf(float);
__device__ bool isfinite(float);
__device__ int min(int, int);
__device__ int64_t min(int64_t, int64_t);
