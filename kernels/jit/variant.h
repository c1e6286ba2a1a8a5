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
  batch,      // the elements of several tapes
};

constexpr int kBlockThreads = 256;

struct Variant {
  Grid grid;
  uint8_t lanes;  // elements for each thread
  std::array<Stepping, kMaxBuffers> steppings;
};

// Joins the dimensions that every buffer crosses evenly. At least one is left.
void join_dimensions(Tape& tape);

// The lanes that suit the tape's types, if its innermost size allows them.
int widest_lanes(const Tape& tape);

Variant variant_of(const Tape& tape);

// Bytes that are equal just if the kernels' sources are.
void write_key(const Tape& tape, const Variant& variant, std::string& key);

// The size of a kernel's `Arguments`, and how many of those a batch holds.
int argument_bytes(const Tape& tape);
int batch_capacity(const Tape& tape);

}  // namespace dropcast::jit
