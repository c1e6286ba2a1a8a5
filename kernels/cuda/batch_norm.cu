#include "kernels/cuda/columns.h"

namespace dropcast::cuda::batch_norm {

using Floats = Pack<float, kColumnLanes>;

// Sums are taken around each channel's first value, so a large mean does not cancel the variance.
template <typename T>
struct Deviations {
  static constexpr int kSums = 2;
  static constexpr int kRows = kRowsOfOneMatrix;
  BatchNorm task;

  __device__ auto centers(int column) const { return read(column); }
  __device__ Pack<T, kColumnLanes> read(int64_t index) const {
    return load<kColumnLanes>(static_cast<const T*>(task.input.data) + index);
  }
  __device__ void add(const Pack<T, kColumnLanes>& values, int lane, float center,
                      float* sums) const {
    const float deviation = values[lane] - center;
    sums[0] += deviation;
    sums[1] += deviation * deviation;
  }
};

__device__ void store_factors(const BatchNorm& task, int column, float mean, float variance) {
  const float weight = task.weight == nullptr ? 1 : task.weight[column];
  const float bias = task.bias == nullptr ? 0 : task.bias[column];
  const float scale = weight * rsqrtf(variance + task.epsilon);
  task.factors[column] = scale;
  task.factors[task.shape.width + column] = bias - mean * scale;
}

template <typename Task = BatchNorm>
__global__ void __launch_bounds__(kColumnThreads) store_running_factors(Task task) {
  const auto column = static_cast<int>(blockIdx.x * kColumnThreads + threadIdx.x);
  if (column < task.shape.width) {
    store_factors(task, column, task.running_mean[column], task.running_variance[column]);
  }
}

template <typename T>
struct StoreMoments {
  BatchNorm task;

  __device__ void operator()(int column, const float* sums) const {
    const auto count = static_cast<float>(task.shape.rows);
    const float offset = sums[0] / count;
    const float factor = product_of(task.of_input);
    const float center = static_cast<float>(static_cast<const T*>(task.input.data)[column]);
    const float mean = (center + offset) * factor;
    const float difference = (sums[1] / count - offset * offset) * factor * factor;
    const float variance = difference < 0 ? 0 : difference;  // and NaN stays NaN
    task.moments[column] = mean;
    task.moments[task.shape.width + column] = variance;
    store_factors(task, column, mean, variance);
    if (task.running_mean == nullptr) return;
    const float kept = 1 - task.momentum;
    task.running_mean[column] = kept * task.running_mean[column] + task.momentum * mean;
    task.running_variance[column] =
        kept * task.running_variance[column] + task.momentum * variance * (count / (count - 1));
  }
};

// Both passes of the backward computation read the same two matrices.
template <typename T, typename Gradient>
struct Gradients {
  static constexpr int kSums = 2;
  static constexpr int kRows = kRowsOfTwoMatrices;
  BatchNormBackward task;

  struct Loaded {
    Pack<T, kColumnLanes> input;
    Pack<Gradient, kColumnLanes> gradient;
  };
  struct Coefficients {
    Floats of_gradient;
    Floats of_input;
    Floats constant;
  };

  __device__ Floats centers(int column) const { return load<kColumnLanes>(task.moments + column); }
  __device__ Loaded read(int64_t index) const {
    return {load<kColumnLanes>(static_cast<const T*>(task.input.data) + index),
            load<kColumnLanes>(static_cast<const Gradient*>(task.output_gradient.data) + index)};
  }
  __device__ void add(const Loaded& loaded, int lane, float mean, float* sums) const {
    sums[0] += loaded.gradient[lane];
    sums[1] += loaded.gradient[lane] * (loaded.input[lane] - mean);
  }

  __device__ Coefficients coefficients(int column) const {
    const Floats mean = centers(column);
    const Floats variance = load<kColumnLanes>(task.moments + task.shape.width + column);
    const Floats weight = load_or<kColumnLanes>(task.weight, column, 1);
    const Floats of_weight = load<kColumnLanes>(task.weight_gradient + column);
    const Floats of_bias = load<kColumnLanes>(task.bias_gradient + column);
    const float share = 1 / static_cast<float>(task.shape.rows);
    Coefficients result;
    for (int lane = 0; lane < kColumnLanes; ++lane) {
      const float inverse_deviation = rsqrtf(variance[lane] + task.epsilon);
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
    store(static_cast<Gradient*>(task.input_gradient) + index, result);
  }
};

struct StoreParameterGradients {
  BatchNormBackward task;

  __device__ void operator()(int column, const float* sums) const {
    task.bias_gradient[column] = sums[0];
    task.weight_gradient[column] =
        sums[1] * rsqrtf(task.moments[task.shape.width + column] + task.epsilon);
  }
};

template <typename Map>
__global__ void __launch_bounds__(kColumnThreads, kColumnBlocksPerMultiprocessor)
    map_columns(TiledColumns<decltype(Map::task)> given) {
  const Map map{given.task};
  const Shape shape = given.task.shape;
  const ColumnTiling tiling{given.across};
  const int column = tiling.column();
  if (column >= shape.width) return;
  const auto coefficients = map.coefficients(column);
  // Blocks go from the bottom up, since the rows that were last summed or written are still in the
  // L2 cache.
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

}  // namespace dropcast::cuda::batch_norm
