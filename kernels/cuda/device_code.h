// What the CUDA kernels share: wide memory accesses, sums across a block, and launching.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <climits>
#include <type_traits>

#include "kernels/cuda/jobs.h"

namespace dropcast::cuda {

constexpr int kWarp = 32;

// Neighbouring elements that move in one access. Arithmetic on them is fp32. 16-bit ones stay in
// pairs until they are used: single ones would take a register each, and make each load wait.
template <typename T, int kLanes>
struct alignas(sizeof(T) * kLanes) Pack {
  uint32_t pairs[kLanes / 2];

  __device__ float operator[](int lane) const {
    const uint32_t pair = pairs[lane / 2];
    if constexpr (std::is_same_v<T, __half>) {
      return __half2float(__ushort_as_half(lane % 2 == 0 ? pair : pair >> 16U));
    } else {
      return __uint_as_float(lane % 2 == 0 ? pair << 16U : pair & 0xFFFF0000U);
    }
  }
  __device__ void set_two(int lane, float first, float second) {
    if constexpr (std::is_same_v<T, __half>) {
      pairs[lane / 2] = bits_of(__floats2half2_rn(first, second));
    } else {
      pairs[lane / 2] = bits_of(__floats2bfloat162_rn(first, second));
    }
  }
  __device__ void set(int lane, float value) {
    lane % 2 == 0 ? set_two(lane, value, (*this)[lane + 1])
                  : set_two(lane, (*this)[lane - 1], value);
  }

 private:
  template <typename Two>
  __device__ static uint32_t bits_of(const Two& two) {
    return *reinterpret_cast<const uint32_t*>(&two);
  }
};

template <int kLanes>
struct alignas(sizeof(float) * kLanes < kAlignment ? sizeof(float) * kLanes
                                                   : kAlignment) Pack<float, kLanes> {
  float lanes[kLanes];

  __device__ float operator[](int lane) const { return lanes[lane]; }
  __device__ void set(int lane, float value) { lanes[lane] = value; }
  __device__ void set_two(int lane, float first, float second) {
    lanes[lane] = first;
    lanes[lane + 1] = second;
  }
};

template <int kLanes, typename T>
__device__ Pack<T, kLanes> load(const T* from) {
  return *reinterpret_cast<const Pack<T, kLanes>*>(from);
}

// For data that is not read again: the caches give it up first.
template <int kLanes, typename T>
__device__ Pack<T, kLanes> load_last(const T* from) {
  using Bits = std::conditional_t<sizeof(Pack<T, kLanes>) == sizeof(uint4), uint4, uint2>;
  static_assert(sizeof(Bits) == sizeof(Pack<T, kLanes>));
  const Bits bits = __ldcs(reinterpret_cast<const Bits*>(from));
  return *reinterpret_cast<const Pack<T, kLanes>*>(&bits);
}

template <int kLanes, typename T>
__device__ Pack<T, kLanes> filled(float value) {
  Pack<T, kLanes> pack;
  for (int lane = 0; lane < kLanes; lane += 2) pack.set_two(lane, value, value);
  return pack;
}

// For an array that may be null.
template <int kLanes, typename T>
__device__ Pack<T, kLanes> load_or(const T* array, int64_t index, float otherwise) {
  return array == nullptr ? filled<kLanes, T>(otherwise) : load<kLanes>(array + index);
}

template <typename T, typename From, int kLanes>
__device__ void store(T* to, const Pack<From, kLanes>& values) {
  Pack<T, kLanes> pack;
  for (int lane = 0; lane < kLanes; lane += 2) pack.set_two(lane, values[lane], values[lane + 1]);
  *reinterpret_cast<Pack<T, kLanes>*>(to) = pack;
}

struct Add {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Combines over the threads that share threadIdx.y, and gives each of them the results. The whole
// block must call it, and blockDim.x must be whole warps.
template <int kCount, typename Combine = Add>
__device__ void reduce_along_x(float (&values)[kCount], Combine combine = {}) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    for (float& value : values) value = combine(value, __shfl_xor_sync(~0U, value, distance));
  }
  if (blockDim.x == kWarp) return;
  __shared__ float by_warp[kCount][kWarp];
  const unsigned warps = blockDim.x / kWarp;
  const unsigned first = threadIdx.y * warps;
  __syncthreads();
  if (threadIdx.x % kWarp == 0) {
    for (int i = 0; i < kCount; ++i) by_warp[i][first + threadIdx.x / kWarp] = values[i];
  }
  __syncthreads();
  for (int i = 0; i < kCount; ++i) values[i] = by_warp[i][first];
  for (unsigned warp = 1; warp < warps; ++warp) {
    for (int i = 0; i < kCount; ++i) values[i] = combine(values[i], by_warp[i][first + warp]);
  }
}

// Sums over the threads that share threadIdx.x, into the one whose threadIdx.y is 0. The whole
// block must call it.
template <int kMostThreads, int kCount>
__device__ void sum_along_y(float (&values)[kCount]) {
  __shared__ float handed[kCount][kMostThreads / 2];
  for (unsigned left = blockDim.y; left > 1;) {
    const unsigned kept = (left + 1) / 2;
    __syncthreads();
    if (threadIdx.y >= kept && threadIdx.y < left) {
      const unsigned to = (threadIdx.y - kept) * blockDim.x + threadIdx.x;
      for (int i = 0; i < kCount; ++i) handed[i][to] = values[i];
    }
    __syncthreads();
    if (threadIdx.y < left - kept) {
      const unsigned from = threadIdx.y * blockDim.x + threadIdx.x;
      for (int i = 0; i < kCount; ++i) values[i] += handed[i][from];
    }
    left = kept;
  }
}

constexpr int64_t divide_up(int64_t count, int64_t each) {
  return (count + each - 1) / each;
}

template <typename... Parameters, typename... Arguments>
const char* enqueue(void (*kernel)(Parameters...), int64_t blocks, dim3 threads,
                    LaunchContext context, const Arguments&... arguments) {
  if (blocks > INT_MAX) return "too many elements for one grid";
  auto* const stream = static_cast<cudaStream_t>(context.stream);
  kernel<<<static_cast<unsigned>(blocks), threads, 0, stream>>>(arguments...);
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

// These call `visit` with values of the C++ types.
template <typename Visitor>
auto with_short_type(Element element, Visitor visit) {
  return element == Element::bf16 ? visit(__nv_bfloat16{}) : visit(__half{});
}

template <typename Visitor>
auto with_type(Element element, Visitor visit) {
  return element == Element::f32 ? visit(float{}) : with_short_type(element, visit);
}

// `other` is fp32, or the same as `element`.
template <typename Visitor>
auto with_short_and_other_type(Element element, Element other, Visitor visit) {
  return with_short_type(element, [&](auto narrow) {
    return other == Element::f32 ? visit(narrow, float{}) : visit(narrow, narrow);
  });
}

}  // namespace dropcast::cuda
