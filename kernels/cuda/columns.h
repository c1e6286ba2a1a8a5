// Kernels that sum down the columns of a matrix, in a fixed order and with no atomics.
#pragma once

#include "kernels/cuda/device_code.h"

namespace dropcast::cuda {

constexpr int kColumnThreads = 256;
constexpr int kColumnLanes = kWidthStep;

// Each thread keeps to one pack of columns, so it reads the columns' parameters once.
struct ColumnTiling {
  int across;  // blocks that span the width

  __device__ int column() const {
    return static_cast<int>((blockIdx.x % across) * blockDim.x + threadIdx.x) * kColumnLanes;
  }
  __device__ int64_t band() const { return blockIdx.x / across; }
  __device__ int64_t bands() const { return gridDim.x / across; }
};

inline std::pair<ColumnTiling, dim3> tile_columns(int width, int most_threads_across) {
  const int packs = width / kColumnLanes;
  const auto across = static_cast<int>(divide_up(packs, most_threads_across));
  const auto threads = static_cast<unsigned>(divide_up(packs, across));
  return {{across}, dim3(threads, kColumnThreads / threads)};
}

constexpr int kFinishWidth = 16;
constexpr int kFinishDepth = 32;

// Adds up partials[band][sum][column], and calls `finish(column, sums)`.
template <int kSums, typename Finish>
__global__ void __launch_bounds__(kFinishWidth* kFinishDepth)
    finish_columns(const float* __restrict__ partials, int bands, int width, Finish finish) {
  const int column = static_cast<int>(blockIdx.x * kFinishWidth + threadIdx.x);
  float sums[kSums] = {};
#pragma unroll 8
  for (int64_t band = threadIdx.y; band < (column < width ? bands : 0); band += kFinishDepth) {
    for (int i = 0; i < kSums; ++i) sums[i] += partials[(band * kSums + i) * width + column];
  }
  sum_along_y<kFinishWidth * kFinishDepth>(sums);
  if (threadIdx.y == 0 && column < width) finish(column, sums);
}

template <int kSums, typename Finish>
const char* launch_finish(const float* partials, int64_t bands, int width, const Finish& finish,
                          LaunchContext context) {
  return enqueue(finish_columns<kSums, Finish>, divide_up(width, kFinishWidth),
                 dim3(kFinishWidth, kFinishDepth), context, partials, static_cast<int>(bands),
                 width, finish);
}

// `Terms` says what is summed: kSums sums for each column, over kRows rows at a time.
template <typename Terms, typename Finish>
__global__ void __launch_bounds__(kColumnThreads, kColumnBlocksPerMultiprocessor)
    sum_columns(Terms terms, Finish finish, Shape shape, ColumnTiling tiling, float* partials) {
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

template <typename Terms, typename Finish>
const char* launch_column_sums(const Terms& terms, const Finish& finish, Shape shape,
                               float* scratch, LaunchContext context) {
  const auto [tiling, threads] = tile_columns(shape.width, kMostColumnsPerBlock / kColumnLanes);
  // A few rounds in one block take less time than a second launch.
  constexpr int64_t kFewRounds = 8;
  const int64_t rounds = divide_up(shape.rows, int64_t{Terms::kRows} * threads.y);
  const int64_t room = context.multiprocessors * kColumnBlocksPerMultiprocessor / tiling.across;
  const int64_t bands = rounds <= kFewRounds ? 1 : std::clamp<int64_t>(room, 1, rounds);
  const char* const error = enqueue(sum_columns<Terms, Finish>, bands * tiling.across, threads,
                                    context, terms, finish, shape, tiling, scratch);
  if (error != nullptr || bands == 1) return error;
  return launch_finish<Terms::kSums>(scratch, bands, shape.width, finish, context);
}

}  // namespace dropcast::cuda
