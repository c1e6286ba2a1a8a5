// A kernel, hand-written or generated, as text. kernels/runtime compiles it when it is first run.
#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "support/append_only_list.h"

namespace dropcast {

// Whether a product and the sum that takes it may become one instruction, which rounds once.
enum class Rounding : uint8_t { fused, separate };

// Launches point to it, so it lasts as long as the process.
struct Kernel {
  // The driver's handle for its code on one GPU: a CUfunction for the primary context, or else a
  // CUkernel, which the driver looks up in the thread's context at each launch.
  struct Loaded {
    int gpu;
    bool is_for_primary_context;
    void* handle;
  };

  Kernel(std::string name, std::string entry, std::string text, Rounding rounding)
      : name(std::move(name)), entry(std::move(entry)), text(std::move(text)), rounding(rounding) {}

  std::string name;   // short, for people
  std::string entry;  // the C++ expression that names its function at the end of `text`
  std::string text;   // which may include the files of device_files.h
  Rounding rounding;
  mutable AppendOnlyList<Loaded> loaded;

  // The text with the files that it includes written out: all that the compiler reads.
  std::string source() const;
};

}  // namespace dropcast
