#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::scaling {

constexpr int kLanes = 8;

// Those that share some work.
struct Threads {
  int64_t own;
  int64_t count;
};

__device__ Threads threads_of_grid() {
  return {int64_t{blockIdx.x} * kThreads + threadIdx.x, int64_t{gridDim.x} * kThreads};
}

__device__ bool starts_aligned(const void* data) {
  return reinterpret_cast<uintptr_t>(data) % kAlignment == 0;
}

// The order of adding is fixed.
__device__ double sum_over_block(const float* terms, int count) {
  __shared__ double sums[kThreads];
  double value = 0;
  for (int at = static_cast<int>(threadIdx.x); at < count; at += kThreads) value += terms[at];
  __syncthreads();
  sums[threadIdx.x] = value;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  __syncthreads();
  return sums[0];
}

// Calls `take` with each of this thread's packs, or with a single float, and with its place.
template <typename T, typename Take>
__device__ void share_out(const T* values, int64_t size, Threads threads, Take take) {
  const int64_t packs = starts_aligned(values) ? size / kLanes : 0;
#pragma unroll 4
  for (int64_t pack = threads.own; pack < packs; pack += threads.count) {
    take(load<kLanes>(values + pack * kLanes), pack * kLanes);
  }
  for (int64_t at = packs * kLanes + threads.own; at < size; at += threads.count) {
    take(static_cast<float>(values[at]), at);
  }
}

template <typename Take>
__device__ void share_out(const Run& run, Threads threads, Take take) {
  if (run.element == Element::f32)
    share_out(static_cast<const float*>(run.data), run.size, threads, take);
  if (run.element == Element::f16)
    share_out(static_cast<const Half*>(run.data), run.size, threads, take);
  if (run.element == Element::bf16)
    share_out(static_cast<const BFloat16*>(run.data), run.size, threads, take);
}

struct AddSquares {
  float* sums;

  __device__ void operator()(float value, int64_t /*place*/) const {
    if (!isfinite(value)) return;
    sums[0] = fmaf(value * kEnlarging, value * kEnlarging, sums[0]);
    sums[1] = fmaf(value * kReducing, value * kReducing, sums[1]);
  }
  template <typename T>
  __device__ void operator()(const Pack<T, kLanes>& values, int64_t place) const {
    for (int lane = 0; lane < kLanes; ++lane) (*this)(values[lane], place);
  }
};

struct StoreMultiples {
  Half* halves;
  float factor;

  __device__ void operator()(float value, int64_t place) const {
    halves[place] = Half(value * factor);
  }
  template <typename T>
  __device__ void operator()(const Pack<T, kLanes>& values, int64_t place) const {
    Pack<float, kLanes> multiples;
    for (int lane = 0; lane < kLanes; ++lane) multiples.set(lane, values[lane] * factor);
    store(halves + place, multiples);
  }
};

// The whole block must call it, and each thread gets the block's sums.
__device__ void sum_squares_of(const Runs& terms, Threads threads, float (&sums)[2]) {
  for (int i = 0; i < terms.count; ++i) share_out(terms.runs[i], threads, AddSquares{sums});
  reduce_along_x(sums);
}

template <typename Task = SumSquares>
__global__ void __launch_bounds__(kThreads) sum_squares(Task task) {
  float sums[2] = {};
  sum_squares_of(task.terms, threads_of_grid(), sums);
  if (threadIdx.x < 2) {
    task.sums[threadIdx.x * task.parts + blockIdx.x] = threadIdx.x == 0 ? sums[0] : sums[1];
  }
}

// The whole block must call these too.
__device__ double value_of(const Norm& norm) {
  if (norm.parts == 0) return norm.values != nullptr && isfinite(*norm.values) ? *norm.values : 0;
  const double enlarged = sum_over_block(norm.values, norm.parts);
  if (isfinite(enlarged)) return sqrt(enlarged) / kEnlarging;
  return sqrt(sum_over_block(norm.values + norm.parts, norm.parts)) / kReducing;
}

__device__ double norm_of(const Runs& terms) {
  float sums[2] = {};
  sum_squares_of(terms, {threadIdx.x, kThreads}, sums);
  return isfinite(sums[0]) ? sqrt(double{sums[0]}) / kEnlarging : sqrt(double{sums[1]}) / kReducing;
}

template <typename Task = ChooseFactor>
__global__ void __launch_bounds__(kThreads) choose_factor(Task task) {
  const double norm = task.terms.count > 0 ? norm_of(task.terms) : value_of(task.gradient);
  const double gain = fmax(value_of(task.gain), task.least_gain);
  const double room = norm == 0 ? 1 : kScaledLimit / (norm * gain);
  const int exponent = ilogb(fmax(fmin(room, task.most_factor), 1 / kMostFactor));
  const float factor = ldexpf(1, exponent);
  const Threads threads = threads_of_grid();
  share_out(task.scaled, threads, StoreMultiples{static_cast<Half*>(task.halves), factor});
  if (threads.own != 0) return;
  task.factors[0] = factor;
  task.factors[1] = ldexpf(1, -exponent);
}

}  // namespace dropcast::cuda::scaling
