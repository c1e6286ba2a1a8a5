#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::scaling {

__device__ int64_t first_access() {
  return int64_t{blockIdx.x} * kThreads + threadIdx.x;
}

__device__ int64_t threads_in_grid() {
  return int64_t{gridDim.x} * kThreads;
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

__device__ void add_square(float value, float (&sums)[2]) {
  if (!isfinite(value)) return;
  sums[0] = fmaf(value * kEnlarging, value * kEnlarging, sums[0]);
  sums[1] = fmaf(value * kReducing, value * kReducing, sums[1]);
}

template <typename T>
__device__ void add_squares(const Run& run, float (&sums)[2]) {
  constexpr int kLanes = 8;
  const auto* const values = static_cast<const T*>(run.data);
  const int64_t packs = starts_aligned(values) ? run.size / kLanes : 0;
#pragma unroll 4
  for (int64_t pack = first_access(); pack < packs; pack += threads_in_grid()) {
    const auto loaded = load<kLanes>(values + pack * kLanes);
    for (int lane = 0; lane < kLanes; ++lane) add_square(loaded[lane], sums);
  }
  for (int64_t at = packs * kLanes + first_access(); at < run.size; at += threads_in_grid()) {
    add_square(static_cast<float>(values[at]), sums);
  }
}

// The whole block must call it, and each thread gets the block's sums.
__device__ void sum_squares_of(const Runs& terms, float (&sums)[2]) {
  for (int i = 0; i < terms.count; ++i) {
    const Run run = terms.runs[i];
    if (run.element == Element::f32) add_squares<float>(run, sums);
    if (run.element == Element::f16) add_squares<Half>(run, sums);
    if (run.element == Element::bf16) add_squares<BFloat16>(run, sums);
  }
  reduce_along_x(sums);
}

template <typename Task = SumSquares>
__global__ void __launch_bounds__(kThreads) sum_squares(Task task) {
  float sums[2] = {};
  sum_squares_of(task.terms, sums);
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
  sum_squares_of(terms, sums);
  return isfinite(sums[0]) ? sqrt(double{sums[0]}) / kEnlarging : sqrt(double{sums[1]}) / kReducing;
}

template <typename Task = ChooseFactor>
__global__ void __launch_bounds__(kThreads) choose_factor(Task task) {
  const double norm = task.terms.count > 0 ? norm_of(task.terms) : value_of(task.gradient);
  const double gain = fmax(value_of(task.gain), task.least_gain);
  if (threadIdx.x != 0) return;
  const double room = norm == 0 ? 1 : kScaledLimit / (norm * gain);
  const int exponent = ilogb(fmax(fmin(room, task.most_factor), 1 / kMostFactor));
  task.factors[0] = ldexpf(1, exponent);
  task.factors[1] = ldexpf(1, -exponent);
}

template <typename Task = Multiply>
__global__ void __launch_bounds__(kThreads) multiply(Task task) {
  for (int i = 0; i < task.terms.count; ++i) {
    const auto* const terms = static_cast<const float*>(task.terms.runs[i].data);
    auto* const products = static_cast<float*>(task.products.runs[i].data);
    for (int64_t at = first_access(); at < task.terms.runs[i].size; at += threads_in_grid()) {
      products[at] = terms[at] * *task.factor;
    }
  }
}

}  // namespace dropcast::cuda::scaling
