#include "kernels/cuda/device_code.h"

namespace dropcast::kernels::cuda {
namespace {

constexpr int kLanes = Transpose::kLanes;
constexpr int kTile = 64;
constexpr int kAcross = kTile / kLanes;
constexpr int kRounds = 4;
constexpr int kDown = kTile / kRounds;
constexpr int kThreads = kAcross * kDown;

// Two 16-bit tiles, side by side, keep as many bytes in flight as one fp32 tile.
template <typename From>
constexpr int kTilesAtOnce = sizeof(float) / sizeof(From);

template <typename From, typename To>
__global__ void __launch_bounds__(kThreads) transpose_tiles(Transpose job) {
  constexpr int kTiles = kTilesAtOnce<From>;
  __shared__ float tile[kTile][kTile + 1];  // the spare column spreads a column over the banks
  const unsigned blocks_down = (job.rows + kTile - 1) / kTile;
  const unsigned blocks_across = (job.width + kTiles * kTile - 1) / (kTiles * kTile);
  const int top = static_cast<int>(blockIdx.x % blocks_down) * kTile;
  const int left = static_cast<int>(blockIdx.x / blocks_down % blocks_across) * kTiles * kTile;
  const int64_t start = int64_t{blockIdx.x / blocks_down / blocks_across} * job.rows * job.width;
  const int x = static_cast<int>(threadIdx.x) * kLanes;
  const int y = static_cast<int>(threadIdx.y);
  const From* const input =
      static_cast<const From*>(job.input.data) + start + int64_t{top + y} * job.width + left + x;
  To* const output =
      static_cast<To*>(job.output.data) + start + int64_t{left + y} * job.rows + top + x;

  Pack<From, kLanes> loaded[kTiles][kRounds] = {};
#pragma unroll
  for (int i = 0; i < kTiles * kRounds; ++i) {
    const int down = i / kTiles * kDown;
    const int across = i % kTiles * kTile;
    if (top + y + down >= job.rows || left + x + across >= job.width) continue;
    loaded[i % kTiles][i / kTiles] = load<kLanes>(input + int64_t{down} * job.width + across);
  }
#pragma unroll
  for (int each = 0; each < kTiles; ++each) {
    if (each > 0) __syncthreads();
    for (int round = 0; round < kRounds; ++round) {
      for (int lane = 0; lane < kLanes; ++lane)
        tile[round * kDown + y][x + lane] = loaded[each][round][lane];
    }
    __syncthreads();
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int across = each * kTile + round * kDown;
      if (left + y + across >= job.width || top + x >= job.rows) continue;
      Pack<float, kLanes> pack;
      for (int lane = 0; lane < kLanes; ++lane) pack.set(lane, tile[x + lane][round * kDown + y]);
      store(output + int64_t{across} * job.rows, pack);
    }
  }
}

// For matrices with few rows, as small feature maps are. Tiles would end in the middle of memory
// sectors, so a block takes whole columns, which it then writes as one run.
constexpr int kMostStripRows = 256;
constexpr int kCacheLine = 128;
template <typename From, typename To>
constexpr int kStripWidth = kCacheLine / std::max(sizeof(From), sizeof(To));

// Each thread turns squares of kLanes rows and columns, so that only packs move.
template <typename From, typename To>
__global__ void __launch_bounds__(kThreads) transpose_strips(Transpose job) {
  constexpr int kWidth = kStripWidth<From, To>;
  constexpr int kSquaresAcross = kWidth / kLanes;
  constexpr int kRowsAtOnce = kThreads / kSquaresAcross * kLanes;
  constexpr int kSquares = kMostStripRows / kRowsAtOnce;
  constexpr int kPerStore = sizeof(uint4) / sizeof(To);
  __shared__ uint4 run[kWidth * kMostStripRows / kPerStore];
  const unsigned strips = (job.width + kWidth - 1) / kWidth;
  const int left = static_cast<int>(blockIdx.x % strips) * kWidth;
  const int width = min(kWidth, job.width - left);
  const int64_t start = int64_t{blockIdx.x / strips} * job.rows * job.width;
  const int x = static_cast<int>(threadIdx.x % kSquaresAcross) * kLanes;
  const int y = static_cast<int>(threadIdx.x / kSquaresAcross) * kLanes;
  const From* const input =
      static_cast<const From*>(job.input.data) + start + int64_t{y} * job.width + left + x;

  Pack<From, kLanes> loaded[kSquares][kLanes] = {};
#pragma unroll
  for (int square = 0; square < kSquares; ++square) {
    const int down = square * kRowsAtOnce;
    if (y + down >= job.rows || x >= width) continue;
    for (int row = 0; row < kLanes; ++row)
      loaded[square][row] = load<kLanes>(input + int64_t{down + row} * job.width);
  }
#pragma unroll
  for (int square = 0; square < kSquares; ++square) {
    const int down = square * kRowsAtOnce;
    if (y + down >= job.rows) continue;
    for (int lane = 0; lane < kLanes; ++lane) {
      Pack<float, kLanes> column;
      for (int row = 0; row < kLanes; ++row) column.set(row, loaded[square][row][lane]);
      store(reinterpret_cast<To*>(run) + (x + lane) * job.rows + y + down, column);
    }
  }
  __syncthreads();
  // Both sides are multiples of kLanes, so the run starts and ends on a whole uint4.
  To* const output = static_cast<To*>(job.output.data) + start + int64_t{left} * job.rows;
  const unsigned count = width * job.rows / kPerStore;
  for (unsigned index = threadIdx.x; index < count; index += kThreads)
    reinterpret_cast<uint4*>(output)[index] = run[index];
}

// Each thread takes a few pixels from every plane.
template <typename To, int kPlanes>
__global__ void __launch_bounds__(kThreads) interleave_planes(Transpose job) {
  const unsigned blocks_per_image = (job.width / kLanes + kThreads - 1) / kThreads;
  const int64_t pixel = int64_t{blockIdx.x % blocks_per_image * kThreads + threadIdx.x} * kLanes;
  if (pixel >= job.width) return;
  const int64_t start = int64_t{blockIdx.x / blocks_per_image} * kPlanes * job.width;
  Pack<float, kLanes> planes[kPlanes];
  for (int plane = 0; plane < kPlanes; ++plane) {
    planes[plane] = load<kLanes>(static_cast<const float*>(job.input.data) + start +
                                 int64_t{plane} * job.width + pixel);
  }
#pragma unroll
  for (int first = 0; first < kPlanes * kLanes; first += kLanes) {
    Pack<float, kLanes> pack;
    for (int i = first; i < first + kLanes; ++i)
      pack.set(i - first, planes[i % kPlanes][i / kPlanes]);
    store(static_cast<To*>(job.output.data) + start + pixel * kPlanes + first, pack);
  }
}

template <typename From, typename To>
const char* launch_tiles(const Transpose& job, LaunchContext context) {
  constexpr int kSector = 32;
  if (job.rows <= kMostStripRows && job.rows * sizeof(To) % kSector != 0) {
    return enqueue(transpose_strips<From, To>,
                   job.count * divide_up(job.width, kStripWidth<From, To>), kThreads, context, job);
  }
  const int64_t blocks =
      job.count * divide_up(job.rows, kTile) * divide_up(job.width, kTilesAtOnce<From> * kTile);
  return enqueue(transpose_tiles<From, To>, blocks, dim3(kAcross, kDown), context, job);
}

}  // namespace

template <>
const char* launch(const Transpose& job, LaunchContext context) {
  if (job.input.element != Element::f32) {
    return with_short_and_other_type(
        job.input.element, job.output.element, [&](auto from, auto to) {
          return launch_tiles<decltype(from), decltype(to)>(job, context);
        });
  }
  return with_short_type(job.output.element, [&](auto to) {
    using To = decltype(to);
    if (!job.is_image()) return launch_tiles<float, To>(job, context);
    return enqueue(job.rows == 3 ? interleave_planes<To, 3> : interleave_planes<To, 4>,
                   job.count * divide_up(job.width / kLanes, kThreads), kThreads, context, job);
  });
}

}  // namespace dropcast::kernels::cuda
