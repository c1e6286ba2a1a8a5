// Casts and unscaling of many tensors in a launch. This header is free of libtorch, which keeps
// nvcc quick.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dropcast {

// The source is matrices of these sizes, one after another, and the target gets their transposes.
// With no rows, the order is kept.
struct Transposed {
  int32_t rows = 0;
  int32_t columns = 0;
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

struct LaunchResult {
  int launches = 0;
  const char* error = nullptr;
};

// Enqueues the casts on `stream`, a cudaStream_t of the current device.
LaunchResult launch_casts(const CastSpan* spans, size_t count, Element from, Element to,
                          Overflow overflow, void* stream);
// Spans with no target are only checked.
LaunchResult launch_unscaling(const CastSpan* spans, size_t count, Element from, Element to,
                              Unscaling how, void* stream);

}  // namespace dropcast
