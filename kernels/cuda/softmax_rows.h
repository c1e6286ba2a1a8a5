// Walks rows of any width in aligned packs, for softmax and cross-entropy.
#pragma once

#include "kernels/cuda/device_code.h"

namespace dropcast::cuda {

enum class Reading : uint8_t { first, last };

// The row of the threads that share threadIdx.y. Packs are aligned in the matrix, so the first and
// the last may hang over the row's ends.
template <int kLanes>
struct Row {
  int64_t index;
  int64_t start;
  int width;  // 0 past the last row: such threads still take part in the block's sums

  __device__ explicit Row(Shape shape)
      : index(int64_t{blockIdx.x} * blockDim.y + threadIdx.y),
        start(index * shape.width),
        width(index < shape.rows ? shape.width : 0) {}

  // Calls `visit` with the columns of this thread's next packs.
  template <typename Visitor>
  __device__ void walk(Visitor visit) const {
    const int stride = static_cast<int>(blockDim.x) * kLanes;
    for (int first = static_cast<int>(threadIdx.x) * kLanes - static_cast<int>(start % kLanes);
         first < width; first += kRowRounds * stride) {
      int columns[kRowRounds];
      for (int round = 0; round < kRowRounds; ++round) columns[round] = first + round * stride;
      visit(columns);
    }
  }

  template <Reading kReading = Reading::first, typename T>
  __device__ void read(const void* matrix, const int (&columns)[kRowRounds], float outside,
                       Pack<T, kLanes> (&packs)[kRowRounds]) const {
    const T* const row = static_cast<const T*>(matrix) + start;
#pragma unroll
    for (int round = 0; round < kRowRounds; ++round) {
      const int column = columns[round];
      packs[round] = filled<kLanes, T>(outside);
      if (!holds_pack(column)) continue;
      packs[round] =
          kReading == Reading::last ? load_last<kLanes>(row + column) : load<kLanes>(row + column);
    }
    // The rows' ends have a loop of their own, so that the loads above need not wait for one
    // another.
#pragma unroll
    for (int round = 0; round < kRowRounds; ++round) {
      const int column = columns[round];
      if (holds_pack(column) || column >= width) continue;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (holds(column + lane)) packs[round].set(lane, static_cast<float>(row[column + lane]));
      }
    }
  }

  // Stores `value(round, lane)`.
  template <typename T, typename Value>
  __device__ void write(void* matrix, const int (&columns)[kRowRounds], Value value) const {
    T* const row = static_cast<T*>(matrix) + start;
#pragma unroll
    for (int round = 0; round < kRowRounds; ++round) {
      const int column = columns[round];
      if (column >= width) return;
      Pack<float, kLanes> pack;
      for (int lane = 0; lane < kLanes; ++lane) pack.set(lane, value(round, lane));
      if (holds_pack(column)) {
        store(row + column, pack);
        continue;
      }
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (holds(column + lane)) row[column + lane] = static_cast<T>(pack[lane]);
      }
    }
  }

 private:
  __device__ bool holds(int column) const {
    return column >= 0 && column < width;
  }
  __device__ bool holds_pack(int column) const {
    return column >= 0 && column + kLanes <= width;
  }
};

template <typename A, typename B>
constexpr int kLanesFor = row_lanes(sizeof(A), sizeof(B));

// A row's maximum, and its sum of exp(x - maximum), in one pass.
struct ExponentialSum {
  float maximum = -infinity();
  float sum = 0;

  template <typename T, int kLanes>
  __device__ void add(const Pack<T, kLanes> (&packs)[kRowRounds], float factor = 1) {
    float highest = -infinity();
    for (const auto& pack : packs) {
      for (int lane = 0; lane < kLanes; ++lane) highest = fmaxf(highest, pack[lane]);
    }
    const float base = raise_to(fmaxf(maximum, highest * factor));
    for (const auto& pack : packs) {
      for (int lane = 0; lane < kLanes; ++lane) sum += __expf(fmaf(pack[lane], factor, -base));
    }
  }

  __device__ void combine_threads() {
    float highest[] = {maximum};
    reduce_along_x(highest, Max{});
    raise_to(highest[0]);
    float total[] = {sum};
    reduce_along_x(total);
    sum = total[0];
  }

 private:
  // While all values are masked out, subtracting the maximum would give NaN.
  __device__ float raise_to(float highest) {
    const float base = highest == -infinity() ? 0 : highest;
    sum *= __expf(maximum - base);
    maximum = highest;
    return base;
  }
};

}  // namespace dropcast::cuda
