#include "kernels/jit/variant.h"

#include <algorithm>

namespace dropcast::jit {
namespace {

Stepping stepping_of(const Buffer& buffer, const Box& box, int lanes) {
  const int32_t inner = buffer.strides[box.dims - 1];
  if (inner == 0) return Stepping::same;
  constexpr int kWidestAccess = 16;
  const int size = size_of(buffer.type);
  const int alignment = std::min(lanes * size, kWidestAccess);
  uint64_t starts = buffer.address;
  for (int dim = 0; dim < box.dims - 1; ++dim) starts |= int64_t{buffer.strides[dim]} * size;
  return inner == 1 && starts % alignment == 0 ? Stepping::packed : Stepping::strided;
}

}  // namespace

void join_dimensions(Tape& tape) {
  Box& box = tape.box;
  int kept = 0;
  for (int dim = 0; dim < box.dims; ++dim) {
    const bool is_row = box.has_rows && dim == box.dims - 1;
    const int32_t size = box.sizes[dim];
    if (size == 1 && !is_row) continue;
    const bool joins =
        kept > 0 && !is_row && std::ranges::all_of(tape.buffers, [&](const Buffer& buffer) {
          return buffer.strides[kept - 1] == int64_t{buffer.strides[dim]} * size;
        });
    if (!joins) ++kept;
    box.sizes[kept - 1] = joins ? box.sizes[kept - 1] * size : size;
    for (Buffer& buffer : tape.buffers) buffer.strides[kept - 1] = buffer.strides[dim];
  }
  box.dims = std::max(kept, 1);
  if (kept > 0) return;
  box.sizes[0] = 1;
  for (Buffer& buffer : tape.buffers) buffer.strides[0] = 1;
}

int widest_lanes(const Tape& tape) {
  const auto is_wide = [](const Buffer& buffer) { return buffer.type == Type::f32; };
  return std::ranges::all_of(tape.buffers, is_wide) ? 4 : 8;
}

Variant variant_of(const Tape& tape) {
  const Box& box = tape.box;
  int lanes = lanes_of_row(box.inner());
  Grid grid = Grid::elements;
  if (box.has_rows) {
    grid = box.inner() / lanes > kBlockThreads ? Grid::long_rows : Grid::rows;
  } else {
    lanes = std::min(lanes, widest_lanes(tape));
  }
  Variant variant{grid, static_cast<uint8_t>(lanes), {}};
  for (int i = 0; i < tape.buffers.size(); ++i) {
    variant.steppings[i] = stepping_of(tape.buffers[i], box, lanes);
  }
  return variant;
}

void write_key(const Tape& tape, const Variant& variant, std::string& key) {
  key.assign({static_cast<char>(variant.grid), static_cast<char>(variant.lanes),
              static_cast<char>(tape.box.dims), static_cast<char>(tape.buffers.size()),
              static_cast<char>(tape.words.size())});
  key.append(reinterpret_cast<const char*>(variant.steppings.data()), tape.buffers.size());
  key.append(reinterpret_cast<const char*>(tape.instructions.begin()),
             tape.instructions.size() * sizeof(Instruction));
}

// As `write_arguments` in source.cpp lays them out.
int argument_bytes(const Tape& tape) {
  const int buffers = tape.buffers.size();
  const int words = 2 * buffers + (buffers + 3) * tape.box.dims + 1 + tape.words.size();
  return (words + 1) / 2 * 8;
}

int batch_capacity(const Tape& tape) {
  constexpr int kParameterBytes = 4096;
  constexpr int kMost = 32;  // each block searches them
  return std::min(kMost, kParameterBytes / (argument_bytes(tape) + 4)) / 2 * 2;
}

}  // namespace dropcast::jit
