// The multi-tensor kernel: one launch passes the elements of many spans through a function.
#pragma once

#include <cfloat>

#include "kernels/cuda/cast.h"
#include "kernels/cuda/device_code.h"

// Without this, each thread copies a small table to local memory, which halves the bandwidth.
#if defined(__grid_constant__) && (!defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700)
#define DROPCAST_GRID_CONSTANT __grid_constant__
#else
#define DROPCAST_GRID_CONSTANT
#endif

namespace dropcast::spans {

constexpr int kThreads = 256;
constexpr int kLanes = 4;   // elements per access: 16 bytes of fp32
constexpr int kRounds = 4;  // independent loads that each thread has in flight
constexpr int kTile = kThreads * kLanes * kRounds;

// The table travels as a kernel argument, so no copy precedes the launch. Arguments are limited
// to 4 KB, and small ones launch faster: hence two sizes.
constexpr int kFewSpans = 4;
constexpr int kManySpans = 64;

template <int kCapacity>
struct Table {
  CastSpan spans[kCapacity];
  int first_tile[kCapacity];
  int count;
};

template <typename T>
using Pack = cuda::Pack<T, kLanes>;

template <typename T>
inline constexpr float kLargest = FLT_MAX;
template <>
inline constexpr float kLargest<__nv_bfloat16> = 0x1.FEp127F;
template <>
inline constexpr float kLargest<__half> = 65504.0F;

template <typename T>
__device__ bool is_aligned(const T* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % sizeof(Pack<T>) == 0;
}

// One block converts one tile of one span. `convert` also gets the largest value of the target.
template <typename From, typename To, int kCapacity, typename Convert>
__global__ void __launch_bounds__(kThreads)
    cast_tiles(DROPCAST_GRID_CONSTANT const Table<kCapacity> table, Convert convert) {
  const int tile = static_cast<int>(blockIdx.x);
  int owner = 0;
  for (int step = kCapacity / 2; step > 0; step /= 2) {
    if (owner + step < table.count && table.first_tile[owner + step] <= tile) owner += step;
  }
  const CastSpan span = table.spans[owner];
  const int64_t start = int64_t{tile - table.first_tile[owner]} * kTile;
  const From* __restrict__ source = static_cast<const From*>(span.source) + start;
  const bool stores = !Convert::kMayOnlyRead || span.target != nullptr;
  To* __restrict__ target = stores ? static_cast<To*>(span.target) + start : nullptr;
  const int size = static_cast<int>(min(span.size - start, int64_t{kTile}));

  const int packs = is_aligned(source) && is_aligned(target) ? size / kLanes : 0;
  Pack<From> loaded[kRounds];
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const int pack = round * kThreads + threadIdx.x;
    if (pack < packs) loaded[round] = reinterpret_cast<const Pack<From>*>(source)[pack];
  }
#pragma unroll
  for (int round = 0; round < kRounds; ++round) {
    const int pack = round * kThreads + threadIdx.x;
    if (pack >= packs) break;
    Pack<float> values;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      values.set(lane, convert(loaded[round][lane], kLargest<To>));
    }
    if (stores) cuda::store(target + ptrdiff_t{pack} * kLanes, values);
  }
  for (int i = packs * kLanes + threadIdx.x; i < size; i += kThreads) {
    const float value = convert(static_cast<float>(source[i]), kLargest<To>);
    if (stores) target[i] = static_cast<To>(value);
  }
}

template <typename From, typename To, int kCapacity, typename Convert>
LaunchResult launch_tables(const CastSpan* spans, size_t count, Convert convert, void* stream) {
  LaunchResult result;
  for (size_t next = 0; next < count;) {
    Table<kCapacity> table{};
    int64_t tiles = 0;
    for (; next < count && table.count < kCapacity; ++next) {
      if (spans[next].size == 0) continue;
      table.spans[table.count] = spans[next];
      table.first_tile[table.count++] = static_cast<int>(tiles);
      tiles += (spans[next].size + kTile - 1) / kTile;
    }
    if (tiles == 0) break;
    result.error = cuda::enqueue(cast_tiles<From, To, kCapacity, Convert>, tiles, kThreads,
                                 {stream, 0}, table, convert);
    if (result.error != nullptr) break;
    ++result.launches;
  }
  return result;
}

template <typename Convert>
LaunchResult launch(const CastSpan* spans, size_t count, Element from, Element to, Convert convert,
                    void* stream) {
  return cuda::with_type(from, [&](auto source) {
    return cuda::with_type(to, [&](auto target) {
      using From = decltype(source);
      using To = decltype(target);
      const auto tables = count <= kFewSpans ? launch_tables<From, To, kFewSpans, Convert>
                                             : launch_tables<From, To, kManySpans, Convert>;
      return tables(spans, count, convert, stream);
    });
  });
}

}  // namespace dropcast::spans
