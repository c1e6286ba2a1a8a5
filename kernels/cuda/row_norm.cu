#include "kernels/cuda/columns.h"

namespace dropcast::cuda::row_norm {

using Floats = Pack<float, kLanes>;

template <typename T>
constexpr int kRowsAtOnce = rows_at_once(sizeof(T));

__device__ int column_of(int pack) {
  return static_cast<int>(pack * blockDim.x + threadIdx.x) * kLanes;
}

// Rows that lie in several runs are fewer than 2^31.
__device__ int64_t offset_of_row(RowOrder order, int64_t row) {
  if (order.length == 0) return row * order.row_stride;
  const auto index = static_cast<unsigned>(row);
  const auto length = static_cast<unsigned>(order.length);
  return index / length * order.run_stride + index % length * order.row_stride;
}

// A thread's share of some rows. What lies outside the matrix is zero.
template <typename T, int kRows>
struct Share {
  Pack<T, kLanes> packs[kRows][kPacks];

  __device__ Share(const void* matrix, Shape shape, RowOrder order, int64_t top) {
#pragma unroll
    for (int row = 0; row < kRows; ++row) {
      const T* const start = static_cast<const T*>(matrix) + offset_of_row(order, top + row);
#pragma unroll
      for (int pack = 0; pack < kPacks; ++pack) {
        packs[row][pack] = {};
        if (top + row < shape.rows && column_of(pack) < shape.width) {
          packs[row][pack] = load<kLanes>(start + column_of(pack));
        }
      }
    }
  }
};

template <typename In, typename Short>
__global__ void __launch_bounds__(kMostThreads) normalize_rows(RowNorm task) {
  constexpr int kRows = kRowsAtOnce<In>;
  const Shape shape = task.shape;
  const int64_t top = (int64_t{blockIdx.x} * blockDim.y + threadIdx.y) * kRows;
  const Share<In, kRows> input(task.input.data, shape, {0, 0, shape.width}, top);
  const float share = 1 / static_cast<float>(shape.width);

  float means[kRows] = {};
  if (task.centered) {
    for (int row = 0; row < kRows; ++row) {
      for (const auto& pack : input.packs[row]) {
        for (int lane = 0; lane < kLanes; ++lane) means[row] += pack[lane];
      }
    }
    reduce_along_x(means);
  }
  float squares[kRows] = {};
  for (int row = 0; row < kRows; ++row) {
    means[row] *= share;
    for (int pack = 0; pack < kPacks; ++pack) {
      if (column_of(pack) >= shape.width) continue;
      for (int lane = 0; lane < kLanes; ++lane) {
        const float deviation = input.packs[row][pack][lane] - means[row];
        squares[row] += deviation * deviation;
      }
    }
  }
  reduce_along_x(squares);

#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    if (top + row >= shape.rows) return;
    const float scale = rsqrtf(squares[row] * share + task.epsilon);
    if (threadIdx.x == 0 && task.inverse_deviations != nullptr) {
      task.inverse_deviations[top + row] = scale;
      if (task.means != nullptr) task.means[top + row] = means[row];
    }
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const int column = column_of(pack);
      if (column >= shape.width) continue;
      const Floats weight = load_or<kLanes>(task.weight, column, 1);
      Floats result = load_or<kLanes>(task.bias, column, 0);
      for (int lane = 0; lane < kLanes; ++lane) {
        result.lanes[lane] += (input.packs[row][pack][lane] - means[row]) * scale * weight[lane];
      }
      const int64_t index = (top + row) * shape.width + column;
      if (task.wide_output != nullptr) store(task.wide_output + index, result);
      if (auto* const output = static_cast<Short*>(task.short_output.data)) {
        store(output + index, result);
      }
    }
  }
}

template <typename In, typename Gradient>
struct BackwardRows {
  static constexpr int kRows = kRowsAtOnce<Gradient>;
  Share<In, kRows> input;
  Share<Gradient, kRows> gradient;
  float means[kRows];
  float scales[kRows];

  __device__ BackwardRows(const RowNormBackward& task, int64_t top)
      : input(task.input.data, task.shape, task.input_order, top),
        gradient(task.output_gradient.data, task.shape, task.gradient_order, top) {
    for (int row = 0; row < kRows; ++row) {
      const bool exists = top + row < task.shape.rows;
      means[row] = exists && task.centered ? task.means[top + row] : 0;
      scales[row] = exists ? task.inverse_deviations[top + row] : 0;
    }
  }
  __device__ float normalized(int row, int pack, int lane) const {
    return (input.packs[row][pack][lane] - means[row]) * scales[row];
  }
};

// One block stays on each multiprocessor, so the parameters' gradients gather in registers.
template <typename In, typename Gradient>
__global__ void __launch_bounds__(kMostThreads) normalize_rows_backward(RowNormBackward task) {
  using Rows = BackwardRows<In, Gradient>;
  constexpr int kRows = Rows::kRows;
  const Shape shape = task.shape;
  // The weights are read again at each use, since the registers are needed for the rows in flight.
  const auto weights_of = [&](int pack) {
    return load_or<kLanes>(column_of(pack) < shape.width ? task.weight : nullptr, column_of(pack),
                           1);
  };
  const float share = 1 / static_cast<float>(shape.width);
  const float factor = product_of(task.of_gradient);
  float totals[2 * kPacks * kLanes] = {};  // for the weight, then for the bias

  const int64_t step = int64_t{gridDim.x} * blockDim.y * kRows;
  const int64_t within_block = int64_t{threadIdx.y} * kRows;
  int64_t top = int64_t{blockIdx.x} * blockDim.y * kRows + within_block;
  for (Rows next(task, top); top - within_block < shape.rows; top += step) {
    const Rows rows = next;
    next = Rows(task, top + step);  // in flight while these are worked on

    float sums[2 * kRows] = {};
#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const Floats weights = weights_of(pack);
#pragma unroll
      for (int i = 0; i < kRows * kLanes; ++i) {
        const int row = i / kLanes;
        const int lane = i % kLanes;
        const float gradient = rows.gradient.packs[row][pack][lane];
        const float product = gradient * rows.normalized(row, pack, lane);
        totals[pack * kLanes + lane] += product;
        totals[(kPacks + pack) * kLanes + lane] += gradient;
        sums[row] += product * weights[lane];
        sums[kRows + row] += gradient * weights[lane];
      }
    }
    reduce_along_x(sums);

#pragma unroll
    for (int pack = 0; pack < kPacks; ++pack) {
      const Floats weights = weights_of(pack);
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        if (top + row >= shape.rows || column_of(pack) >= shape.width) continue;
        const float slope = sums[row] * share;
        const float offset = task.centered ? sums[kRows + row] * share : 0;
        Floats result;
        for (int lane = 0; lane < kLanes; ++lane) {
          const float weighted = rows.gradient.packs[row][pack][lane] * weights[lane];
          result.set(lane, (weighted - offset - rows.normalized(row, pack, lane) * slope) *
                               (rows.scales[row] * factor));
        }
        store(static_cast<In*>(task.input_gradient) + (top + row) * shape.width + column_of(pack),
              result);
      }
    }
  }

  sum_along_y<kMostThreads>(totals);
  if (threadIdx.y != 0) return;
#pragma unroll
  for (int i = 0; i < 2 * kPacks * kLanes; ++i) {
    const int column = column_of(i / kLanes % kPacks) + i % kLanes;
    const int64_t row = 2 * int64_t{blockIdx.x} + i / (kPacks * kLanes);
    if (column < shape.width) task.scratch[row * shape.width + column] = totals[i] * factor;
  }
}

struct StoreParameterGradients {
  RowNormBackward task;

  __device__ void operator()(int column, const float* sums) const {
    if (task.weight_gradient != nullptr) task.weight_gradient[column] = sums[0];
    if (task.bias_gradient != nullptr) task.bias_gradient[column] = sums[1];
  }
};

}  // namespace dropcast::cuda::row_norm
