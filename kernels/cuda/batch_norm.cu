#include "kernels/cuda/columns.h"

namespace dropcast::cuda {
namespace {

using Floats = Pack<float, kColumnLanes>;

// Sums are taken around each channel's first value, so a large mean does not cancel the variance.
template <typename T>
struct Deviations {
  static constexpr int kSums = 2;
  static constexpr int kRows = 4;
  const T* input;

  __device__ auto centers(int column) const { return read(column); }
  __device__ Pack<T, kColumnLanes> read(int64_t index) const {
    return load<kColumnLanes>(input + index);
  }
  __device__ void add(const Pack<T, kColumnLanes>& values, int lane, float center,
                      float* sums) const {
    const float deviation = values[lane] - center;
    sums[0] += deviation;
    sums[1] += deviation * deviation;
  }
};

__device__ void store_factors(const BatchNorm& job, int column, float mean, float variance) {
  const float weight = job.weight == nullptr ? 1 : job.weight[column];
  const float bias = job.bias == nullptr ? 0 : job.bias[column];
  const float scale = weight * rsqrtf(variance + job.epsilon);
  job.factors[column] = scale;
  job.factors[job.shape.width + column] = bias - mean * scale;
}

__global__ void __launch_bounds__(kColumnThreads) store_running_factors(BatchNorm job) {
  const auto column = static_cast<int>(blockIdx.x * kColumnThreads + threadIdx.x);
  if (column < job.shape.width) {
    store_factors(job, column, job.running_mean[column], job.running_variance[column]);
  }
}

template <typename T>
struct StoreMoments {
  BatchNorm job;

  __device__ void operator()(int column, const float* sums) const {
    const auto count = static_cast<float>(job.shape.rows);
    const float offset = sums[0] / count;
    const float mean = static_cast<float>(static_cast<const T*>(job.input.data)[column]) + offset;
    const float difference = sums[1] / count - offset * offset;
    const float variance = difference < 0 ? 0 : difference;  // and NaN stays NaN
    job.moments[column] = mean;
    job.moments[job.shape.width + column] = variance;
    store_factors(job, column, mean, variance);
    if (job.running_mean == nullptr) return;
    const float kept = 1 - job.momentum;
    job.running_mean[column] = kept * job.running_mean[column] + job.momentum * mean;
    job.running_variance[column] =
        kept * job.running_variance[column] + job.momentum * variance * (count / (count - 1));
  }
};

// Both passes of the backward computation read the same two matrices.
template <typename T, typename Gradient>
struct Gradients {
  static constexpr int kSums = 2;
  static constexpr int kRows = 2;
  BatchNormBackward job;

  struct Loaded {
    Pack<T, kColumnLanes> input;
    Pack<Gradient, kColumnLanes> gradient;
  };
  struct Coefficients {
    Floats of_gradient;
    Floats of_input;
    Floats constant;
  };

  __device__ Floats centers(int column) const { return load<kColumnLanes>(job.moments + column); }
  __device__ Loaded read(int64_t index) const {
    return {load<kColumnLanes>(static_cast<const T*>(job.input.data) + index),
            load<kColumnLanes>(static_cast<const Gradient*>(job.output_gradient.data) + index)};
  }
  __device__ void add(const Loaded& loaded, int lane, float mean, float* sums) const {
    sums[0] += loaded.gradient[lane];
    sums[1] += loaded.gradient[lane] * (loaded.input[lane] - mean);
  }

  __device__ Coefficients coefficients(int column) const {
    const Floats mean = centers(column);
    const Floats variance = load<kColumnLanes>(job.moments + job.shape.width + column);
    const Floats weight = load_or<kColumnLanes>(job.weight, column, 1);
    const Floats of_weight = load<kColumnLanes>(job.weight_gradient + column);
    const Floats of_bias = load<kColumnLanes>(job.bias_gradient + column);
    const float share = 1 / static_cast<float>(job.shape.rows);
    Coefficients result;
    for (int lane = 0; lane < kColumnLanes; ++lane) {
      const float inverse_deviation = rsqrtf(variance[lane] + job.epsilon);
      const float scale = weight[lane] * inverse_deviation;
      const float slope = -scale * inverse_deviation * of_weight[lane] * share;
      result.of_gradient.set(lane, scale);
      result.of_input.set(lane, slope);
      result.constant.set(lane, -scale * of_bias[lane] * share - slope * mean[lane]);
    }
    return result;
  }
  __device__ void write(int64_t index, const Loaded& loaded, const Coefficients& by) const {
    Floats result;
    for (int lane = 0; lane < kColumnLanes; ++lane) {
      result.set(lane, loaded.gradient[lane] * by.of_gradient[lane] +
                           (loaded.input[lane] * by.of_input[lane] + by.constant[lane]));
    }
    store(static_cast<Gradient*>(job.input_gradient) + index, result);
  }
};

struct StoreParameterGradients {
  BatchNormBackward job;

  __device__ void operator()(int column, const float* sums) const {
    job.bias_gradient[column] = sums[0];
    job.weight_gradient[column] =
        sums[1] * rsqrtf(job.moments[job.shape.width + column] + job.epsilon);
  }
};

constexpr int kRowsPerThread = 8;

template <typename Map>
__global__ void __launch_bounds__(kColumnThreads, kColumnBlocksPerMultiprocessor)
    map_columns(Map map, Shape shape, ColumnTiling tiling) {
  const int column = tiling.column();
  if (column >= shape.width) return;
  const auto coefficients = map.coefficients(column);
  // From the bottom up: the rows that were last summed or written are still in the L2 cache.
  const int64_t band = tiling.bands() - 1 - tiling.band();
  int64_t top = band * kRowsPerThread * blockDim.y + threadIdx.y;
  for (int done = 0; done < kRowsPerThread; done += Map::kRows) {
    decltype(map.read(0)) loaded[Map::kRows];
#pragma unroll
    for (int i = 0; i < Map::kRows; ++i) {
      const int64_t row = top + int64_t{i} * blockDim.y;
      if (row < shape.rows) loaded[i] = map.read(row * shape.width + column);
    }
#pragma unroll
    for (int i = 0; i < Map::kRows; ++i, top += blockDim.y) {
      if (top < shape.rows) map.write(top * shape.width + column, loaded[i], coefficients);
    }
  }
}

template <typename Map>
const char* launch_map(const Map& map, Shape shape, LaunchContext context) {
  const auto [tiling, threads] = tile_columns(shape.width, 2 * kWarp);
  const int64_t bands = divide_up(shape.rows, int64_t{kRowsPerThread} * threads.y);
  return enqueue(map_columns<Map>, bands * tiling.across, threads, context, map, shape, tiling);
}

}  // namespace

template <>
const char* launch(const BatchNorm& job, LaunchContext context) {
  if (job.moments == nullptr) {
    return enqueue(store_running_factors, divide_up(job.shape.width, kColumnThreads),
                   dim3(kColumnThreads), context, job);
  }
  return with_type(job.input.element, [&](auto type) {
    using T = decltype(type);
    return launch_column_sums(Deviations<T>{static_cast<const T*>(job.input.data)},
                              StoreMoments<T>{job}, job.shape, job.scratch, context);
  });
}

template <>
const char* launch(const BatchNormBackward& job, LaunchContext context) {
  const auto run = [&](auto input, auto gradient) {
    const Gradients<decltype(input), decltype(gradient)> gradients{job};
    const char* const error = launch_column_sums(gradients, StoreParameterGradients{job}, job.shape,
                                                 job.scratch, context);
    if (error != nullptr || job.input_gradient == nullptr) return error;
    return launch_map(gradients, job.shape, context);
  };
  if (job.input.element == Element::f32) return run(float{}, float{});
  return with_short_and_other_type(job.input.element, job.output_gradient.element, run);
}

}  // namespace dropcast::cuda
