// Casts and unscaling of many tensors in a launch. The host and NVRTC both compile this file.
#pragma once

#include "kernels/integers.h"

namespace dropcast {

// The source is matrices of these sizes, one after another, and the target gets their transposes.
// With no rows, the order is kept.
struct Transposed {
  int rows = 0;
  int columns = 0;
};

// A run of elements to convert.
struct CastSpan {
  const void* source;
  void* target;
  int64_t size;
  Transposed transposed{};
};

enum class Element : uint8_t { f32, bf16, f16 };

// What becomes of a finite value that is too large for the target.
enum class Overflow : uint8_t { infinity, saturate };

// Each value is multiplied by `factor`. One that is then not finite in the target sets `*flag`.
struct Unscaling {
  float factor;
  float* flag;
};

}  // namespace dropcast
