#include "kernels/codegen/variant.h"

#include <algorithm>
#include <cmath>

namespace dropcast::codegen {
namespace {

Stepping stepping_of(const Buffer& buffer, const Box& box, int lanes) {
  const int32_t inner = buffer.strides[box.dims - 1];
  if (inner == 0) return Stepping::same;
  constexpr int kWidestAccess = 16;
  const int size = size_of(buffer.type);
  const int alignment = std::min(lanes * size, kWidestAccess);
  uint64_t starts = buffer.address | int64_t{buffer.table_stride} * size;
  for (int dim = 0; dim < box.dims - 1; ++dim) starts |= int64_t{buffer.strides[dim]} * size;
  return inner == 1 && starts % alignment == 0 ? Stepping::packed : Stepping::strided;
}

// Gives `visit` a reference to each dimension that has bounds, and the bitwise or of those.
template <typename AnyTape, typename Visitor>
void visit_bounds(AnyTape& tape, Visitor visit) {
  for (auto& buffer : tape.buffers) {
    auto& [dim, word] = buffer.bounds;
    if (dim >= 0) visit(dim, tape.words[word] | tape.words[word + 1]);
  }
  for (auto& [op, type, operands] : tape.instructions) {
    if (op == Op::is_before) visit(operands[0], tape.words[operands[1]]);
  }
}

void join_dimensions(Tape& tape) {
  Box& box = tape.box;
  std::array<bool, kMaxDims> is_bounded{};
  visit_bounds(tape, [&](int dim, uint32_t /*bounds*/) { is_bounded.at(dim) = true; });
  std::array<int8_t, kMaxDims> renumbered{};
  bool follows_bounded = false;
  int kept = 0;
  for (int dim = 0; dim < box.dims; ++dim) {
    const bool is_row = box.has_rows && dim == box.dims - 1;
    const int32_t size = box.sizes[dim];
    if (size == 1 && !is_row) continue;
    const bool joins = kept > 0 && !is_row && !is_bounded[dim] && !follows_bounded &&
                       std::ranges::all_of(tape.buffers, [&](const Buffer& buffer) {
                         return buffer.strides[kept - 1] == int64_t{buffer.strides[dim]} * size;
                       });
    if (!joins) ++kept;
    follows_bounded = is_bounded[dim];
    renumbered[dim] = static_cast<int8_t>(kept - 1);
    box.sizes[kept - 1] = joins ? box.sizes[kept - 1] * size : size;
    for (Buffer& buffer : tape.buffers) buffer.strides[kept - 1] = buffer.strides[dim];
  }
  visit_bounds(tape, [&](auto& dim, uint32_t /*bounds*/) { dim = renumbered[dim]; });
  box.dims = std::max(kept, 1);
  if (kept > 0) return;
  box.sizes[0] = 1;
  for (Buffer& buffer : tape.buffers) buffer.strides[0] = 1;
}

void swap_dimensions(Tape& tape, int one, int other) {
  std::swap(tape.box.sizes[one], tape.box.sizes[other]);
  for (Buffer& buffer : tape.buffers) std::swap(buffer.strides[one], buffer.strides[other]);
  visit_bounds(tape, [&](auto& dim, uint32_t /*bounds*/) {
    if (dim == one || dim == other) dim = one + other - dim;
  });
}

bool is_crossed(const Buffer& buffer, const Box& box, int dim) {
  constexpr int32_t kShortestSide = 8;  // with less, most of a tile's threads would be idle
  if (buffer.table_stride != 0 || buffer.type == Type::index) return false;
  return buffer.strides[box.dims - 1] > 1 && buffer.strides[dim] == 1 &&
         std::min(box.inner(), box.sizes[dim]) >= kShortestSide;
}

bool is_crossed_along(const Tape& tape, int dim) {
  if (tape.box.has_rows || tape.bands) return false;
  return std::ranges::any_of(
      tape.buffers, [&](const Buffer& buffer) { return is_crossed(buffer, tape.box, dim); });
}

// Grows with the elements that a thread has on average, and with the buffers that need no turning.
double merit_of_tiles(const Tape& tape, int across, int down) {
  const auto in_each_tile = [&](int dim, int side) {
    const double size = tape.box.sizes[dim];
    return size / std::ceil(size / side);
  };
  const int lanes = std::min(lanes_of_row(tape.box.sizes[across]), widest_lanes(tape));
  const auto packed = std::ranges::count(
      tape.buffers, 1, [&](const Buffer& buffer) { return buffer.strides[across]; });
  return in_each_tile(across, kTileAcross * lanes) * in_each_tile(down, kTileDown) *
         static_cast<double>(packed + 2);
}

}  // namespace

bool has_bounds(const Tape& tape) {
  bool found = false;
  visit_bounds(tape, [&](int /*dim*/, uint32_t /*bounds*/) { found = true; });
  return found;
}

void arrange_dimensions(Tape& tape) {
  join_dimensions(tape);
  const int last = tape.box.dims - 1;
  int crossed = last - 1;
  while (crossed >= 0 && !is_crossed_along(tape, crossed)) --crossed;
  if (crossed < 0) return;
  swap_dimensions(tape, crossed, last - 1);
  if (merit_of_tiles(tape, last - 1, last) > merit_of_tiles(tape, last, last - 1)) {
    swap_dimensions(tape, last - 1, last);
  }
}

int widest_lanes(const Tape& tape) {
  const auto is_wide = [](const Buffer& buffer) { return size_of(buffer.type) >= 4; };
  return std::ranges::all_of(tape.buffers, is_wide) ? 4 : 8;
}

Variant variant_of(const Tape& tape) {
  const Box& box = tape.box;
  int lanes = lanes_of_row(box.inner());
  Grid grid = Grid::elements;
  if (box.has_rows) {
    grid = box.inner() / lanes > kBlockThreads ? Grid::long_rows : Grid::rows;
  } else {
    lanes = std::min(lanes, tape.bands ? lanes_of_row(tape.bands.width) : widest_lanes(tape));
    visit_bounds(tape, [&](int dim, uint32_t bounds) {
      if (dim == box.dims - 1) lanes = std::min(lanes, lanes_of_row(bounds));
    });
    if (box.dims > 1 && is_crossed_along(tape, box.dims - 2)) grid = Grid::tiles;
    if (tape.bands) grid = tape.has_segments ? Grid::segments : Grid::bands;
  }
  Variant variant{grid, static_cast<uint8_t>(lanes), {}};
  for (int i = 0; i < tape.buffers.size(); ++i) {
    const Buffer& buffer = tape.buffers[i];
    const bool turns = grid == Grid::tiles && is_crossed(buffer, box, box.dims - 2);
    variant.steppings[i] = turns ? Stepping::crossed : stepping_of(buffer, box, lanes);
  }
  return variant;
}

void write_key(const Tape& tape, const Variant& variant, std::string& key) {
  key.assign({static_cast<char>(variant.grid), static_cast<char>(variant.lanes),
              static_cast<char>(tape.box.dims), static_cast<char>(tape.buffers.size()),
              static_cast<char>(tape.words.size())});
  key.append(reinterpret_cast<const char*>(variant.steppings.data()), tape.buffers.size());
  for (const Buffer& buffer : tape.buffers) {
    key.append({static_cast<char>(buffer.bounds.dim), static_cast<char>(buffer.bounds.word)});
  }
  key.append(reinterpret_cast<const char*>(tape.instructions.begin()),
             tape.instructions.size() * sizeof(Instruction));
}

}  // namespace dropcast::codegen
