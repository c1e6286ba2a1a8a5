// The multi-tensor kernel: one launch passes the elements of many spans through a function.
#include "kernels/cuda/device_code.h"

namespace dropcast::cuda::casts {

struct Limit {
  static constexpr bool kMayOnlyRead = false;
  using Setting = Overflow;
  Overflow overflow;

  __device__ float operator()(float value, float largest) const {
    const bool too_large =
        overflow == Overflow::saturate && fabsf(value) > largest && !isinf(value);
    return too_large ? copysignf(largest, value) : value;
  }
};

struct Unscale {
  static constexpr bool kMayOnlyRead = true;
  using Setting = Unscaling;
  Unscaling how;

  __device__ float operator()(float value, float largest) const {
    const float result = value * how.factor;
    // Threads that race here all write the same.
    if (!(fabsf(result) <= largest)) *how.flag = 1.0F;
    return result;
  }
};

template <typename T>
using Pack = cuda::Pack<T, kLanes>;

template <typename T>
inline constexpr float kLargest = 0x1.FFFFFEp127F;
template <>
inline constexpr float kLargest<BFloat16> = 0x1.FEp127F;
template <>
inline constexpr float kLargest<Half> = 65504.0F;

template <typename T>
__device__ bool is_aligned(const T* pointer) {
  return reinterpret_cast<uintptr_t>(pointer) % sizeof(Pack<T>) == 0;
}

__device__ constexpr int largest_power_below(int count) {
  return count <= 2 ? 1 : 2 * largest_power_below((count + 1) / 2);
}

// Each thread writes its elements where they go. Their sources are strided, but lie within one
// small matrix, such as a convolution's filter, so the caches serve them.
template <typename From, typename To, typename Convert>
__device__ void cast_transposed(const CastSpan& span, int64_t start, int size, Convert convert) {
  const int rows = span.transposed.rows;
  const int columns = span.transposed.columns;
  const int area = rows * columns;
  const int skipped = static_cast<int>(start % area);
  const From* const source = static_cast<const From*>(span.source) + (start - skipped);
  To* const target = static_cast<To*>(span.target) + start;
  for (int i = threadIdx.x; i < size; i += kThreads) {
    const int within = (skipped + i) % area;
    const int from = skipped + i - within + within % rows * columns + within / rows;
    target[i] = static_cast<To>(convert(static_cast<float>(source[from]), kLargest<To>));
  }
}

// One block converts one tile of one span. `convert` also gets the largest value of the target.
// Without __grid_constant__, each thread would copy a small table to local memory, which halves the
// bandwidth.
template <typename From, typename To, int kCapacity, typename Convert>
__global__ void __launch_bounds__(kThreads)
    cast_tiles(__grid_constant__ const Table<kCapacity, typename Convert::Setting> table) {
  const Convert convert{table.setting};
  const int tile = static_cast<int>(blockIdx.x);
  int owner = 0;
  for (int step = largest_power_below(kCapacity); step > 0; step /= 2) {
    if (owner + step < table.count && table.first_tile[owner + step] <= tile) owner += step;
  }
  const CastSpan span = table.spans[owner];
  const int64_t start = int64_t{tile - table.first_tile[owner]} * kTile;
  const From* __restrict__ source = static_cast<const From*>(span.source) + start;
  const bool stores = !Convert::kMayOnlyRead || span.target != nullptr;
  To* __restrict__ target = stores ? static_cast<To*>(span.target) + start : nullptr;
  const int size = static_cast<int>(min(span.size - start, int64_t{kTile}));

  if (span.transposed.rows > 0) return cast_transposed<From, To>(span, start, size, convert);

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

}  // namespace dropcast::cuda::casts
