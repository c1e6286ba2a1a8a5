#include <cuda_fp8.h>

#include "kernels/cuda/device_code.h"

namespace dropcast::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kLanes = 8;
constexpr int kBlocksPerMultiprocessor = 6;

// A thread holds a patch in registers, so it transposes with no shared memory. A warp's patches
// make a square tile, whose rows and columns are whole sectors of memory.
constexpr int kPatchRows = kFp8Step;
constexpr int kTile = 64;
constexpr int kPatchesAcross = kTile / kLanes;
static_assert(kPatchesAcross * (kTile / kPatchRows) == kWarp);

__device__ float largest_in_block(float value) {
  float values[] = {value};
  reduce_along_x(values, Max{});
  return values[0];
}

template <typename T>
__global__ void __launch_bounds__(kThreads) find_largest(Quantise job) {
  constexpr int kInFlight = 4;
  const auto* const values = static_cast<const T*>(job.input.data);
  const int64_t packs = job.shape.rows * job.shape.width / kLanes;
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
  if (threadIdx.x == 0) job.maxima[blockIdx.x] = largest;
}

// The conversion would saturate an Inf, so that becomes NaN first.
template <__nv_fp8_interpretation_t kFormat>
__device__ uint32_t two_bytes_of(float first, float second, float factor) {
  const float2 scaled{fmaf(first, factor, first - first), fmaf(second, factor, second - second)};
  return __nv_cvt_float2_to_fp8x2(scaled, __NV_SATFINITE, kFormat);
}

template <typename T, __nv_fp8_interpretation_t kFormat>
__device__ void write_patch(const Quantise& job, int64_t top, int left, float factor) {
  const auto [rows, width] = job.shape;
  const auto* const values = static_cast<const T*>(job.input.data);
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
    if (job.straight != nullptr && top + row < rows) {
      *reinterpret_cast<uint2*>(job.straight + (top + row) * width + left) = {words[0], words[1]};
    }
  }
  if (job.transposed == nullptr) return;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint32_t* const words = columns[lane];
    *reinterpret_cast<uint4*>(job.transposed + (left + lane) * padded_for_fp8(rows) + top) = {
        words[0], words[1], words[2], words[3]};
  }
}

template <typename T, __nv_fp8_interpretation_t kFormat>
__global__ void __launch_bounds__(kThreads) write_bytes(Quantise job, int parts) {
  const auto [rows, width] = job.shape;
  float largest = 0;
#pragma unroll 8
  for (int at = static_cast<int>(threadIdx.x); at < parts; at += kThreads) {
    largest = fmaxf(largest, job.maxima[at]);
  }
  const float limit = kFormat == __NV_E5M2 ? kLargestE5M2 : kLargestE4M3;
  const float room = fminf(limit / largest_in_block(largest), kMostFp8Factor);
  const float factor = takes_power_of_two(job.kind) ? ldexpf(1, ilogbf(room)) : room;
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    const auto put_scale = [&](uint8_t* bytes, int64_t size) {
      if (bytes != nullptr) *reinterpret_cast<float*>(bytes + size) = 1 / factor;
    };
    put_scale(job.straight, rows * width);
    put_scale(job.transposed, padded_for_fp8(rows) * width);
  }

  const int lane = static_cast<int>(threadIdx.x) % kWarp;
  const int64_t across = divide_up(width, kTile);
  const int64_t tiles = divide_up(rows, kTile) * across;
  for (int64_t turn = (int64_t{blockIdx.x} * kThreads + threadIdx.x) / kWarp; turn < tiles;
       turn += int64_t{gridDim.x} * kThreads / kWarp) {
    // From the end, which the first kernel has left in the cache.
    const int64_t tile = tiles - 1 - turn;
    const int64_t top = tile / across * kTile + int64_t{lane / kPatchesAcross} * kPatchRows;
    const int left = static_cast<int>(tile % across) * kTile + lane % kPatchesAcross * kLanes;
    if (top < rows && left < width) write_patch<T, kFormat>(job, top, left, factor);
  }
}

}  // namespace

template <>
const char* launch(const Quantise& job, LaunchContext context) {
  const auto [rows, width] = job.shape;
  const int64_t filling =
      std::min(int64_t{context.multiprocessors} * kBlocksPerMultiprocessor, kMostFp8Maxima);
  const int64_t parts =
      job.parts > 0 ? job.parts : std::min(divide_up(rows * width / kLanes, kThreads), filling);
  const int64_t tiles = divide_up(rows, kTile) * divide_up(width, kTile);
  const int64_t blocks = std::min(divide_up(tiles, kThreads / kWarp), filling);
  return with_type(job.input.element, [&](auto element) {
    using T = decltype(element);
    const char* const error =
        job.parts > 0 ? nullptr : enqueue(find_largest<T>, parts, kThreads, context, job);
    if (error != nullptr) return error;
    return enqueue(
        job.kind == Fp8Kind::gradient ? write_bytes<T, __NV_E5M2> : write_bytes<T, __NV_E4M3>,
        blocks, kThreads, context, job, static_cast<int>(parts));
  });
}

}  // namespace dropcast::cuda
