// How a tape is laid over threads. Tapes with equal instructions and variants share a kernel,
// whatever their sizes, strides and numbers.
#pragma once

#include <string>

#include "kernels/codegen/tape.h"

namespace dropcast::codegen {

// How a buffer is walked along the innermost dimension.
enum class Stepping : uint8_t {
  packed,  // one aligned access serves a thread's lanes
  same,
  strided,
  crossed,  // strided, but contiguous along the dimension before; only in tiles
};

enum class Grid : uint8_t {
  elements,
  rows,
  long_rows,  // over `kBlockThreads` threads for each
  tiles,      // over the last two dimensions, so that a transpose is contiguous on both sides
  bands,      // each block walks down some columns of one
  segments,   // each thread does
};

// Threads along the last dimension of a tile, and along the one before.
constexpr int kTileAcross = 8;
constexpr int kTileDown = kBlockThreads / kTileAcross;

struct Variant {
  Grid grid;
  uint8_t lanes;  // elements for each thread
  std::array<Stepping, kMaxBuffers> steppings;

  // Places that a thread takes at a time, where with one too few bytes would be in flight.
  int turns() const {
    if (grid == Grid::bands || grid == Grid::segments) return lanes == 1 ? 4 : 2;
    return grid == Grid::elements && lanes == 1 ? 4 : 1;
  }
};

// Joins the dimensions that every buffer crosses evenly, and that have no bounds. At least one is
// left. If buffers are contiguous along different ones, two of those go last.
void arrange_dimensions(Tape& tape);

// The lanes that suit the tape's types, if its innermost size allows them.
int widest_lanes(const Tape& tape);

bool has_bounds(const Tape& tape);

Variant variant_of(const Tape& tape);

// Bytes that are equal just if the kernels' sources are.
void write_key(const Tape& tape, const Variant& variant, std::string& key);

}  // namespace dropcast::codegen
