// How the hand-written kernels divide their tasks among threads. The host chooses grids by these
// numbers, and NVRTC compiles them into the kernels.
#pragma once

#include "kernels/cuda/tasks.h"

namespace dropcast::cuda {

constexpr int kWarp = 32;

constexpr int64_t divide_up(int64_t count, int64_t each) {
  return (count + each - 1) / each;
}

// Sums down columns.
constexpr int kColumnThreads = 256;
constexpr int kColumnLanes = kWidthStep;
constexpr int kRowsOfOneMatrix = 4;  // that a thread has in flight
constexpr int kRowsOfTwoMatrices = 2;
constexpr int kFinishWidth = 16;
constexpr int kFinishDepth = 32;

template <typename Task>
struct TiledColumns {
  Task task;
  int across;  // blocks that span the width
};

template <typename Task>
struct PartialSums {
  Task task;
  int bands;  // of rows, each of which has left its sums in the task's scratch
};

// The rows of softmax and cross-entropy.
constexpr int kMostRowThreads = 1024;
constexpr int kRowRounds = 4;  // independent loads that each thread has in flight

// A thread moves sixteen bytes of the wider type at a time.
constexpr int row_lanes(int bytes, int other_bytes) {
  return kAlignment / (bytes > other_bytes ? bytes : other_bytes);
}

namespace batch_norm {
constexpr int kRowsPerThread = 8;
}

namespace bytes {
constexpr int kThreads = 256;
}

namespace cross_entropy {
constexpr int kThreads = 256;
}

namespace lstm {
constexpr int kThreads = 128;
constexpr int kLanes = 2;  // a step has few elements, so each thread takes few
}  // namespace lstm

namespace max_pool {
constexpr int kThreads = 256;
constexpr int kLanes = kWidthStep;

constexpr int input_packs(const Pooling& pool) {
  return pool.images * pool.down.inputs * pool.across.inputs * (pool.channels / kLanes);
}
constexpr int output_packs(const Pooling& pool) {
  return pool.images * pool.down.outputs * pool.across.outputs * (pool.channels / kLanes);
}
}  // namespace max_pool

namespace quantise {
constexpr int kThreads = 256;
constexpr int kLanes = 8;
constexpr int kTile = 64;  // the side of the square that a warp takes at a time
}  // namespace quantise

namespace row_norm {
// A row stays in registers: each of its threads holds two packs of it.
constexpr int kLanes = 4;
constexpr int kPacks = 2;
constexpr int kMostThreads = kWidestRowNorm / (kLanes * kPacks);

// Two 16-bit rows at a time keep as many bytes in flight as one fp32 row.
constexpr int rows_at_once(int bytes) {
  return static_cast<int>(sizeof(float)) / bytes;
}
}  // namespace row_norm

namespace scaling {
constexpr int kThreads = 256;
}  // namespace scaling

namespace clipping {
constexpr int kThreads = 512;  // as in ATen
}  // namespace clipping

namespace casts {
constexpr int kThreads = 256;
constexpr int kLanes = 4;   // elements per access: 16 bytes of fp32
constexpr int kRounds = 4;  // independent loads that each thread has in flight
constexpr int kTile = kThreads * kLanes * kRounds;

// The table travels as the kernel's argument, so no copy precedes the launch. Arguments are limited
// to 4 KB, and small ones launch faster: hence two sizes.
constexpr int kFewSpans = 4;
constexpr int kManySpans = 96;

template <int kCapacity, typename Setting>
struct Table {
  CastSpan spans[kCapacity];
  int first_tile[kCapacity];
  int count;
  Setting setting;  // an Overflow or an Unscaling
};
}  // namespace casts

}  // namespace dropcast::cuda
