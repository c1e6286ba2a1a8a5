// Kernels that sum down the columns of a matrix, in a fixed order and with no atomics.
#pragma once

#include "kernels/cuda/device_code.h"

namespace dropcast::cuda {

// Each thread keeps to one pack of columns, so it reads the columns' parameters once.
struct ColumnTiling {
  int across;  // blocks that span the width

  __device__ int column() const {
    return static_cast<int>((blockIdx.x % across) * blockDim.x + threadIdx.x) * kColumnLanes;
  }
  __device__ int64_t band() const { return blockIdx.x / across; }
  __device__ int64_t bands() const { return gridDim.x / across; }
};

// Adds up the task's scratch[band][sum][column], and calls `finish(column, sums)`.
template <int kSums, typename Finish>
__global__ void __launch_bounds__(kFinishWidth* kFinishDepth)
    finish_columns(PartialSums<decltype(Finish::task)> given) {
  const Finish finish{given.task};
  const float* const partials = given.task.scratch;
  const int bands = given.bands;
  const int width = given.task.shape.width;
  const int column = static_cast<int>(blockIdx.x * kFinishWidth + threadIdx.x);
  float sums[kSums] = {};
#pragma unroll 8
  for (int64_t band = threadIdx.y; band < (column < width ? bands : 0); band += kFinishDepth) {
    for (int i = 0; i < kSums; ++i)
      sums[i] += __ldg(partials + (band * kSums + i) * width + column);
  }
  sum_along_y<kFinishWidth * kFinishDepth>(sums);
  if (threadIdx.y == 0 && column < width) finish(column, sums);
}

// `Terms` says what is summed: kSums sums for each column, over kRows rows at a time.
template <typename Terms, typename Finish>
__global__ void __launch_bounds__(kColumnThreads, kColumnBlocksPerMultiprocessor)
    sum_columns(TiledColumns<decltype(Terms::task)> given) {
  const Terms terms{given.task};
  const Finish finish{given.task};
  const Shape shape = given.task.shape;
  const ColumnTiling tiling{given.across};
  float* const partials = given.task.scratch;
  constexpr int kSums = Terms::kSums;
  const int column = tiling.column();
  const bool inside = column < shape.width;
  float sums[kSums * kColumnLanes] = {};
  if (inside) {
    const auto centers = terms.centers(column);
    const int64_t height = int64_t{Terms::kRows} * blockDim.y;
    for (int64_t top = tiling.band() * height + threadIdx.y; top < shape.rows;
         top += tiling.bands() * height) {
      decltype(terms.read(0)) loaded[Terms::kRows];
#pragma unroll
      for (int i = 0; i < Terms::kRows; ++i) {
        const int64_t row = top + int64_t{i} * blockDim.y;
        if (row < shape.rows) loaded[i] = terms.read(row * shape.width + column);
      }
#pragma unroll
      for (int i = 0; i < Terms::kRows; ++i) {
        if (top + int64_t{i} * blockDim.y >= shape.rows) break;
        for (int lane = 0; lane < kColumnLanes; ++lane) {
          terms.add(loaded[i], lane, centers[lane], &sums[lane * kSums]);
        }
      }
    }
  }
  sum_along_y<kColumnThreads>(sums);
  if (!inside || threadIdx.y != 0) return;
#pragma unroll
  for (int lane = 0; lane < kColumnLanes; ++lane) {
    if (tiling.bands() == 1) {
      finish(column + lane, &sums[lane * kSums]);
      continue;
    }
    for (int i = 0; i < kSums; ++i) {
      partials[(tiling.band() * kSums + i) * shape.width + column + lane] = sums[lane * kSums + i];
    }
  }
}

}  // namespace dropcast::cuda
