// How a tape is laid over threads. Tapes with equal instructions and variants share a kernel,
// whatever their sizes, strides and numbers.
#pragma once

#include <string>

#include "kernels/jit/tape.h"

namespace dropcast::jit {

// Along the innermost dimension.
enum class Stepping : uint8_t {
  packed,  // one aligned access serves a thread's lanes
  same,
  strided,
};

enum class Grid : uint8_t {
  elements,
  rows,
  long_rows,  // over `kBlockThreads` threads for each
};

constexpr int kBlockThreads = 256;

struct Variant {
  Grid grid;
  uint8_t lanes;  // elements for each thread
  std::array<Stepping, kMaxBuffers> steppings;
};

// Joins the dimensions that every buffer crosses evenly, and that have no bounds. At least one is
// left.
void join_dimensions(Tape& tape);

// The lanes that suit the tape's types, if its innermost size allows them.
int widest_lanes(const Tape& tape);

bool has_bounds(const Tape& tape);

Variant variant_of(const Tape& tape);

// Bytes that are equal just if the kernels' sources are.
void write_key(const Tape& tape, const Variant& variant, std::string& key);

}  // namespace dropcast::jit
