#include "kernels/codegen/prepared_tape.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "kernels/codegen/known_kernels.h"
#include "kernels/codegen/source.h"
#include "support/invariant.h"

namespace dropcast::codegen {
namespace {

const Kernel& kernel_of(const Tape& tape, const Variant& variant) {
  std::string key;
  write_key(tape, variant, key);
  return kernel_with_key(key, [&] {
    return KernelText{name_of(tape, variant), source_of(tape, variant)};
  });
}

// How many blocks lie side by side in a band.
uint32_t tiles_of(const Bands& bands, const Variant& variant) {
  return pieces_of(bands.width / variant.lanes, kBlockThreads / bands.down);
}

using Argument = std::array<uint32_t, (kMaxBuffers + 4) * (kMaxDims + 2) + kMaxWords>;

// The box that threads are counted in, or else blocks of tiles.
Box steps_of(Box box, const Variant& variant) {
  const int last = box.dims - 1;
  box.sizes[last] /= variant.lanes;
  if (variant.grid != Grid::tiles) return box;
  box.sizes[last] = static_cast<int32_t>(pieces_of(box.sizes[last], kTileAcross));
  box.sizes[last - 1] = static_cast<int32_t>(pieces_of(box.sizes[last - 1], kTileDown));
  return box;
}

// Writes the kernel's `Arguments`, as source.cpp declares them, and returns their end.
uint32_t* pack(const Tape& tape, const Variant& variant, const Box& box, uint32_t count,
               uint32_t* words) {
  for (const Buffer& buffer : tape.buffers) {
    std::memcpy(words, &buffer.address, sizeof(buffer.address));
    words += 2;
  }
  for (const Buffer& buffer : tape.buffers) {
    words = std::copy_n(buffer.strides.begin(), box.dims, words);
  }
  for (int dim = 0; dim < box.dims; ++dim) {
    // Granlund and Montgomery's division by an invariant.
    const uint32_t size = box.sizes[dim];
    const auto shift = static_cast<uint32_t>(std::bit_width(size - 1));
    *words++ = size;
    *words++ = static_cast<uint32_t>((((uint64_t{1} << shift) - size) << 32U) / size + 1);
    *words++ = shift;
  }
  *words++ = count;
  if (variant.grid == Grid::tiles) words = std::copy_n(&tape.box.sizes[box.dims - 2], 2, words);
  if (const Bands& bands = tape.bands) {
    for (const uint32_t word : {bands.rows, bands.height, bands.count, bands.width / variant.lanes,
                                tiles_of(bands, variant)}) {
      *words++ = word;
    }
  }
  return std::ranges::copy(tape.words, words).out;
}

// `count` is of threads, rows or tiles.
std::pair<uint32_t, BlockShape> grid_of(const Tape& tape, const Variant& variant, uint32_t count) {
  if (variant.grid == Grid::tiles) return {count, {kBlockThreads}};
  if (tape.has_segments) {
    return {pieces_of(tape.bands.sums() / variant.lanes, kBlockThreads), {kBlockThreads}};
  }
  if (const Bands& bands = tape.bands) {
    const uint32_t tiles = tiles_of(bands, variant);
    return {bands.matrices * bands.count * tiles,
            {pieces_of(bands.width / variant.lanes, tiles), bands.down}};
  }
  if (!tape.box.has_rows) {
    return {pieces_of(count, int64_t{kBlockThreads} * variant.turns()), {kBlockThreads}};
  }
  constexpr uint32_t kWarp = 32;
  const uint32_t busy = tape.box.inner() / variant.lanes;
  const uint32_t across = busy <= kWarp ? std::bit_ceil(busy) : pieces_of(busy, kWarp) * kWarp;
  const uint32_t down = std::max(1U, kBlockThreads / across);
  return {pieces_of(count, down), {across, down}};
}

// The argument begins with the buffers' addresses, and ends with the tape's words.
void prepare_whole(const Tape& tape, Launch& launch) {
  static_assert(sizeof(Argument) <= Launch::kMostBytes);
  const Variant variant = variant_of(tape);
  const Box box = steps_of(tape.box, variant);
  const auto count = static_cast<uint32_t>(box.count() / (box.has_rows ? box.inner() : 1));
  launch.kernel = &kernel_of(tape, variant);
  std::tie(launch.blocks, launch.threads) = grid_of(tape, variant, count);
  Argument words;
  launch.argument_bytes =
      sizeof(uint32_t) * (pack(tape, variant, box, count, words.data()) - words.data());
  std::memcpy(launch.argument.data(), words.data(), launch.argument_bytes);
}

void write_address(Launch& launch, int buffer, uintptr_t address) {
  std::memcpy(launch.argument.data() + buffer * sizeof(address), &address, sizeof(address));
}

void write_words(Launch& launch, std::span<const uint32_t> words) {
  std::ranges::copy(std::as_bytes(words),
                    launch.argument.data() + launch.argument_bytes - words.size_bytes());
}

}  // namespace

PreparedTape::PreparedTape(const Tape& tape)
    : buffers_(tape.buffers.size()), words_(tape.words.size()) {
  for (int i = 0; i < buffers_; ++i) {
    alignments_[i] = 1U << std::countr_zero(tape.buffers[i].address | kMostAlignment);
  }
  // Under this many elements, a launch costs about as much as the work.
  constexpr int32_t kSmallTape = 1 << 20;
  const Box& box = tape.box;
  const int32_t spare = box.inner() % widest_lanes(tape);
  const bool is_flat = box.dims == 1 && !box.has_rows && !tape.bands && !has_bounds(tape);
  if (!is_flat || box.inner() < kSmallTape || spare == 0) {
    prepare_whole(tape, launch_);
    return;
  }
  Tape part = tape;
  part.box.sizes[0] -= spare;
  prepare_whole(part, launch_);
  for (Buffer& buffer : part.buffers) {
    buffer.address += remainder_starts_.emplace_back(int64_t{part.box.inner()} * buffer.strides[0] *
                                                     size_of(buffer.type));
  }
  part.box.sizes[0] = spare;
  prepare_whole(part, remainder_.emplace_back());
}

void PreparedTape::set_address(int buffer, uintptr_t address) {
  DROPCAST_ASSERT(buffer < buffers_ && (address & (alignments_[buffer] - 1U)) == 0);
  write_address(launch_, buffer, address);
  for (Launch& rest : remainder_) write_address(rest, buffer, address + remainder_starts_[buffer]);
}

void PreparedTape::set_words(std::span<const uint32_t> words) {
  DROPCAST_ASSERT(std::ssize(words) == words_);
  write_words(launch_, words);
  for (Launch& rest : remainder_) write_words(rest, words);
}

}  // namespace dropcast::codegen
