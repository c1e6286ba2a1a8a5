// Every sum here has the order that it has in ATen's `_foreach_norm`, so the bits are the same.
#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::clipping {

constexpr int kLanes = 4;

struct Chunk {
  float* values;
  int size;
  bool is_packed;
};

__device__ Chunk chunk_of_block(const Chunks& all) {
  const auto own = static_cast<int>(blockIdx.x);
  int run = 0;
  for (int step = 128; step > 0; step /= 2) {
    if (run + step < all.count && all.first_chunks[run + step] <= own) run += step;
  }
  const int start = (own - all.first_chunks[run]) * Chunks::kLength;
  float* const values = all.runs[run] + start;
  return {values, min(all.sizes[run] - start, Chunks::kLength),
          all.sizes[run] % kLanes == 0 && reinterpret_cast<uintptr_t>(values) % kAlignment == 0};
}

__device__ float sum_over_warp(float value) {
  for (int distance = kWarp / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

// The whole block must call it, and its first thread gets the sum.
__device__ float sum_over_block(float value) {
  __shared__ float by_warp[kThreads / kWarp];
  value = sum_over_warp(value);
  if (threadIdx.x % kWarp == 0) by_warp[threadIdx.x / kWarp] = value;
  __syncthreads();
  return sum_over_warp(threadIdx.x < kThreads / kWarp ? by_warp[threadIdx.x] : 0);
}

template <typename Task = RunNorms>
__global__ void __launch_bounds__(kThreads) sum_chunks(__grid_constant__ const Task task) {
  const Chunk chunk = chunk_of_block(task.of);
  const auto own = static_cast<int>(threadIdx.x);
  float sums[kLanes] = {};
  if (chunk.is_packed) {
#pragma unroll 4
    for (int at = own * kLanes; at < chunk.size; at += kThreads * kLanes) {
      const Pack<float, kLanes> pack = load<kLanes>(chunk.values + at);
      for (int lane = 0; lane < kLanes; ++lane)
        sums[lane] = fmaf(pack[lane], pack[lane], sums[lane]);
    }
  } else {
    for (int first = own; first < chunk.size; first += kThreads * kLanes) {
      for (int lane = 0, at = first; lane < kLanes; ++lane, at += kThreads) {
        if (at < chunk.size) sums[lane] = fmaf(chunk.values[at], chunk.values[at], sums[lane]);
      }
    }
  }
  const float sum = sum_over_block(sums[0] + sums[1] + sums[2] + sums[3]);
  if (own == 0) task.sums[blockIdx.x] = sum;
}

template <typename Task = RunNorms>
__global__ void __launch_bounds__(kThreads) finish_norms(__grid_constant__ const Task task) {
  float sum = 0;
  for (int at = task.of.first_chunks[blockIdx.x] + static_cast<int>(threadIdx.x);
       at < task.of.first_chunks[blockIdx.x + 1]; at += kThreads) {
    sum += task.sums[at];
  }
  sum = sum_over_block(sum);
  if (threadIdx.x == 0) task.norms[blockIdx.x] = sqrtf(sum);
}

template <typename Task = ClipRuns>
__global__ void __launch_bounds__(kThreads) clip_chunks(__grid_constant__ const Task task) {
  constexpr float kAgainstZero = 1e-6F;
  const float factor = 1 / (*task.norm + kAgainstZero) * task.most;
  if (factor >= 1) return;
  const Chunk chunk = chunk_of_block(task.of);
  const auto own = static_cast<int>(threadIdx.x);
  if (!chunk.is_packed) {
    for (int at = own; at < chunk.size; at += kThreads) chunk.values[at] *= factor;
    return;
  }
#pragma unroll 4
  for (int at = own * kLanes; at < chunk.size; at += kThreads * kLanes) {
    Pack<float, kLanes> pack = load<kLanes>(chunk.values + at);
    for (float& each : pack.lanes) each *= factor;
    store(chunk.values + at, pack);
  }
}

}  // namespace dropcast::cuda::clipping
