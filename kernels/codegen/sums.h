// How generated kernels divide a sum among threads. That rests on its shape alone, and so does the
// order of adding.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace dropcast::codegen {

constexpr int kBlockThreads = 256;

constexpr uint32_t pieces_of(int64_t whole, int64_t piece) {
  return static_cast<uint32_t>((whole + piece - 1) / piece);
}

// Elements for each thread of a row.
constexpr int lanes_of_row(int64_t length) {
  return length % 8 == 0 ? 8 : length % 4 == 0 ? 4 : 1;
}

// A row stays in the registers of one block.
constexpr int kMostRowThreads = 1024;
constexpr bool row_fits(int64_t length) {
  return length / lanes_of_row(length) <= kMostRowThreads;
}

// Any other sum sees a box's elements, in their order, as matrices. It cuts each into bands of
// rows, and adds down the columns of each band. The sums lie by matrix, then column, then band, so
// a sum along rows can finish the work.
struct Bands {
  uint32_t matrices = 0;
  uint32_t rows = 0;
  uint32_t width = 0;
  uint32_t height = 0;  // of a band
  uint32_t count = 0;   // in a matrix
  uint32_t down = 0;    // threads that share a column: a power of two

  explicit operator bool() const { return count > 0; }
  int64_t sums() const { return int64_t{matrices} * width * count; }

  bool operator==(const Bands&) const = default;
};

constexpr Bands bands_of(uint32_t matrices, uint32_t rows, uint32_t width) {
  constexpr uint32_t kUsualAcross = 16;  // more would store more sums, and fewer read short runs
  constexpr uint32_t kFewestRowsOfThread = 8;
  const uint32_t steps = width / lanes_of_row(width);
  const uint32_t down = std::min(kBlockThreads / std::bit_ceil(std::min(steps, kUsualAcross)),
                                 std::bit_ceil(pieces_of(rows, kFewestRowsOfThread)));
  // About as many blocks as a large GPU holds at once, and no more bands than fit in a row.
  const int64_t blocks_of_band = int64_t{matrices} * pieces_of(steps, kBlockThreads / down);
  const uint32_t wanted = pieces_of(kMostRowThreads, blocks_of_band);
  const uint32_t height =
      down * std::max(pieces_of(rows, int64_t{wanted} * down), kFewestRowsOfThread);
  return {matrices, rows, width, height, pieces_of(rows, height), down};
}

// Adds rows to those of a target that their keys name, with no atomics. The rows are taken in the
// order of their sorted keys, a band for each thread. A band's first run of equal keys may have
// begun in an earlier one, so its sum is stored, by band and then column, for another launch to add
// in the same way. Every other run, and all of an only band, goes to the target.
struct Segments {
  uintptr_t keys = 0;   // 32-bit
  uintptr_t order = 0;  // the 64-bit number of each key's row, or null if they are in order
  uintptr_t target = 0;
  uint32_t key_stride = 1;
  uint32_t target_rows = 0;

  bool operator==(const Segments&) const = default;
};

constexpr Bands bands_of_segments(uint32_t rows, uint32_t width) {
  constexpr uint32_t kHeight = 16;
  return {1, rows, width, kHeight, pieces_of(rows, kHeight), 1};
}

}  // namespace dropcast::codegen
