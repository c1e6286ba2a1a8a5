// One run of a kernel, as a plain value. Making it needs no GPU, and a runtime::Encoder runs it.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <type_traits>

#include "kernels/kernel.h"

namespace dropcast {

struct BlockShape {
  uint32_t across;
  uint32_t down = 1;
};

// Every kernel takes one struct as its argument.
struct Launch {
  static constexpr size_t kMostBytes = 3480;  // the largest table of casts

  const Kernel* kernel;
  uint32_t blocks;
  BlockShape threads;
  uint32_t argument_bytes;
  // Its spare room is left untouched.
  alignas(uint64_t) std::array<std::byte, kMostBytes> argument;

  template <typename Argument>
  void set(const Kernel& chosen, int64_t grid, BlockShape block, const Argument& given) {
    static_assert(std::is_trivially_copyable_v<Argument> && sizeof(Argument) <= kMostBytes);
    if (grid > std::numeric_limits<int32_t>::max()) {
      throw std::runtime_error("dropcast: too many elements for one CUDA grid");
    }
    kernel = &chosen;
    blocks = static_cast<uint32_t>(grid);
    threads = block;
    argument_bytes = sizeof(Argument);
    std::memcpy(argument.data(), &given, sizeof(Argument));
  }
};

}  // namespace dropcast
