// The little of NVRTC's built-in environment that clang-tidy needs to read the kernels as C++.
#pragma once

#include <cassert>
#include <cmath>
#include <cstdint>
#include <initializer_list>

#define __device__
#define __global__
#define __grid_constant__
#define __shared__ static
#define __launch_bounds__(...)

struct uint2 {
  unsigned x, y;
};
struct uint4 {
  unsigned x, y, z, w;
};
extern const uint2 threadIdx, blockIdx, blockDim, gridDim;

using std::isfinite, std::isinf, std::isnan;
float rsqrtf(float);
float __shfl_xor_sync(unsigned, float, int);
void __syncthreads();
int __syncthreads_or(int);
template <typename T>
T __ldcs(const T*);
template <typename T>
T __ldg(const T*);
template <typename T>
T min(T, T);
template <typename T>
T max(T, T);
