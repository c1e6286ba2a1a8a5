#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::quantise {

// A thread holds a patch in registers, so it transposes with no shared memory. A warp's patches
// make a square tile, whose rows and columns are whole sectors of memory.
constexpr int kPatchRows = kFp8Step;
constexpr int kPatchesAcross = kTile / kLanes;
static_assert(kPatchesAcross * (kTile / kPatchRows) == kWarp);

__device__ float largest_in_block(float value) {
  float values[] = {value};
  reduce_along_x(values, Max{});
  return values[0];
}

template <typename T>
__global__ void __launch_bounds__(kThreads) find_largest(Quantise task) {
  constexpr int kInFlight = 4;
  const auto* const values = static_cast<const T*>(task.input.data);
  const int64_t packs = task.shape.rows * task.shape.width / kLanes;
  const int64_t stride = int64_t{gridDim.x} * kThreads;
  float largest = 0;
  for (int64_t first = int64_t{blockIdx.x} * kThreads + threadIdx.x; first < packs;
       first += kInFlight * stride) {
    Pack<T, kLanes> loaded[kInFlight];
    for (int i = 0; i < kInFlight; ++i) {
      const int64_t pack = first + i * stride;
      loaded[i] = load<kLanes>(values + (pack < packs ? pack : first) * kLanes);
    }
    for (int i = 0; i < kInFlight; ++i) {
      for (int lane = 0; lane < kLanes; ++lane) {
        const float size = fabsf(loaded[i][lane]);
        if (isfinite(size)) largest = fmaxf(largest, size);
      }
    }
  }
  largest = largest_in_block(largest);
  if (threadIdx.x == 0) task.maxima[blockIdx.x] = largest;
}

// The conversion would saturate an Inf, so that becomes NaN first.
template <Fp8Format kFormat>
__device__ uint32_t two_bytes_of(float first, float second, float factor) {
  return to_fp8_pair<kFormat>(fmaf(first, factor, first - first),
                              fmaf(second, factor, second - second));
}

template <typename T, Fp8Format kFormat>
__device__ void write_patch(const Quantise& task, int64_t top, int left, float factor) {
  const auto [rows, width] = task.shape;
  const auto* const values = static_cast<const T*>(task.input.data);
  Pack<T, kLanes> patch[kPatchRows];
#pragma unroll
  for (int row = 0; row < kPatchRows; ++row) {
    patch[row] =
        top + row < rows ? load<kLanes>(values + (top + row) * width + left) : filled<kLanes, T>(0);
  }
  uint32_t columns[kLanes][kPatchRows / 4] = {};
#pragma unroll
  for (int row = 0; row < kPatchRows; ++row) {
    uint32_t words[kLanes / 4] = {};
#pragma unroll
    for (int lane = 0; lane < kLanes; lane += 2) {
      const uint32_t two = two_bytes_of<kFormat>(patch[row][lane], patch[row][lane + 1], factor);
      words[lane / 4] |= two << (8 * (lane % 4));
      columns[lane][row / 4] |= (two & 0xFFU) << (8 * (row % 4));
      columns[lane + 1][row / 4] |= (two >> 8U) << (8 * (row % 4));
    }
    if (task.straight != nullptr && top + row < rows) {
      *reinterpret_cast<uint2*>(task.straight + (top + row) * width + left) = {words[0], words[1]};
    }
  }
  if (task.transposed == nullptr) return;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint32_t* const words = columns[lane];
    *reinterpret_cast<uint4*>(task.transposed + (left + lane) * padded_for_fp8(rows) + top) = {
        words[0], words[1], words[2], words[3]};
  }
}

template <typename T, Fp8Format kFormat>
__global__ void __launch_bounds__(kThreads) write_bytes(Quantise task) {
  const auto [rows, width] = task.shape;
  float largest = 0;
#pragma unroll 8
  for (int at = static_cast<int>(threadIdx.x); at < task.parts; at += kThreads) {
    largest = fmaxf(largest, task.maxima[at]);
  }
  const float limit = kFormat == Fp8Format::e5m2 ? kLargestE5M2 : kLargestE4M3;
  const float room = fminf(limit / largest_in_block(largest), kMostFp8Factor);
  const float factor = takes_power_of_two(task.kind) ? ldexpf(1, ilogbf(room)) : room;
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    const auto put_scale = [&](uint8_t* bytes, int64_t size) {
      if (bytes != nullptr) *reinterpret_cast<float*>(bytes + size) = 1 / factor;
    };
    put_scale(task.straight, rows * width);
    put_scale(task.transposed, padded_for_fp8(rows) * width);
  }

  const int lane = static_cast<int>(threadIdx.x) % kWarp;
  const int64_t across = divide_up(width, kTile);
  const int64_t tiles = divide_up(rows, kTile) * across;
  for (int64_t turn = (int64_t{blockIdx.x} * kThreads + threadIdx.x) / kWarp; turn < tiles;
       turn += int64_t{gridDim.x} * kThreads / kWarp) {
    // Warps start from the end, which the first kernel has left in the cache.
    const int64_t tile = tiles - 1 - turn;
    const int64_t top = tile / across * kTile + int64_t{lane / kPatchesAcross} * kPatchRows;
    const int left = static_cast<int>(tile % across) * kTile + lane % kPatchesAcross * kLanes;
    if (top < rows && left < width) write_patch<T, kFormat>(task, top, left, factor);
  }
}

}  // namespace dropcast::cuda::quantise
