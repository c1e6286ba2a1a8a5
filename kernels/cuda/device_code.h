// What the hand-written kernels share: 16-bit types, wide memory accesses and sums across a block.
#pragma once

#include "kernels/cuda/geometry.h"
#include "kernels/numbers.h"

namespace dropcast::cuda {

struct Half {
  uint16_t bits;

  __device__ explicit Half(float value) : bits(to_f16(value)) {}
  __device__ explicit operator float() const { return from_f16(bits); }
  __device__ static uint32_t pair_of(float low, float high) { return to_f16_pair(low, high); }
  __device__ static float low_of(uint32_t pair) { return from_f16(pair); }
  __device__ static float high_of(uint32_t pair) { return from_f16(pair >> 16U); }
};

struct BFloat16 {
  uint16_t bits;

  __device__ explicit BFloat16(float value) : bits(to_bf16_pair(value, 0)) {}
  __device__ explicit operator float() const { return from_bf16(bits); }
  __device__ static uint32_t pair_of(float low, float high) { return to_bf16_pair(low, high); }
  __device__ static float low_of(uint32_t pair) { return float_of(pair << 16U); }
  __device__ static float high_of(uint32_t pair) { return float_of(pair & 0xFFFF0000U); }
};

__device__ inline float infinity() {
  return float_of(kInfinityBits);
}

// Never zero, so that infinities stay what they are.
__device__ inline float product_of(Factors factors) {
  return factors.first == nullptr ? 1 : fmaxf(*factors.first * *factors.second, 0x1p-149F);
}

// Neighbouring elements that move in one access. Arithmetic on them is fp32. 16-bit ones stay in
// pairs until they are used: single ones would take a register each, and make each load wait.
template <typename T, int kLanes>
struct alignas(sizeof(T) * kLanes) Pack {
  uint32_t pairs[kLanes / 2];

  __device__ float operator[](int lane) const {
    const uint32_t pair = pairs[lane / 2];
    return lane % 2 == 0 ? T::low_of(pair) : T::high_of(pair);
  }
  __device__ void set_two(int lane, float first, float second) {
    pairs[lane / 2] = T::pair_of(first, second);
  }
  __device__ void set(int lane, float value) {
    lane % 2 == 0 ? set_two(lane, value, (*this)[lane + 1])
                  : set_two(lane, (*this)[lane - 1], value);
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

// Loads data that is not read again, so the caches give it up first.
template <int kLanes, typename T>
__device__ Pack<T, kLanes> load_last(const T* from) {
  if constexpr (sizeof(Pack<T, kLanes>) == sizeof(uint4)) {
    const uint4 bits = __ldcs(reinterpret_cast<const uint4*>(from));
    return *reinterpret_cast<const Pack<T, kLanes>*>(&bits);
  } else {
    static_assert(sizeof(Pack<T, kLanes>) == sizeof(uint2));
    const uint2 bits = __ldcs(reinterpret_cast<const uint2*>(from));
    return *reinterpret_cast<const Pack<T, kLanes>*>(&bits);
  }
}

template <int kLanes, typename T>
__device__ Pack<T, kLanes> filled(float value) {
  Pack<T, kLanes> pack;
  for (int lane = 0; lane < kLanes; lane += 2) pack.set_two(lane, value, value);
  return pack;
}

// The array may be null.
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
  // These are signed, or NVRTC would work out each address below afresh in case they wrap.
  const auto warps = static_cast<int>(blockDim.x / kWarp);
  const int first = static_cast<int>(threadIdx.y) * warps;
  __syncthreads();
  if (threadIdx.x % kWarp == 0) {
    for (int i = 0; i < kCount; ++i) by_warp[i][first + threadIdx.x / kWarp] = values[i];
  }
  __syncthreads();
  for (int i = 0; i < kCount; ++i) values[i] = by_warp[i][first];
  for (int warp = 1; warp < warps; ++warp) {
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

}  // namespace dropcast::cuda
