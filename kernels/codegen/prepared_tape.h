// A tape's launches, ready to run. Preparing chooses the kernel and the grid, and packs the
// argument. Work that repeats does that once, and then only gives new addresses and numbers.
#pragma once

#include <span>
#include <vector>

#include "kernels/codegen/tape.h"
#include "kernels/launch.h"

namespace dropcast::codegen {

class PreparedTape {
 public:
  // No kernel asks more of an address.
  static constexpr uintptr_t kMostAlignment = 16;

  // The tape's dimensions must have been arranged. It needs no GPU, and any thread may call it.
  explicit PreparedTape(const Tape& tape);

  // The address must be as well aligned as the buffer's was, up to kMostAlignment.
  void set_address(int buffer, uintptr_t address);
  // As many as the tape had. Those that hold bounds, of a buffer or for `is_before`, chose the
  // kernel and must be the same.
  void set_words(std::span<const uint32_t> words);

  const Launch& launch() const { return launch_; }
  // A long, flat tape leaves its few odd elements to a second launch, so that the rest can be
  // packed. Otherwise this is empty.
  std::span<const Launch> remainder() const { return remainder_; }

 private:
  Launch launch_;
  std::vector<Launch> remainder_;
  int buffers_;
  int words_;
  std::array<uint8_t, kMaxBuffers> alignments_{};
  std::vector<int64_t> remainder_starts_;  // in each buffer, in bytes
};

}  // namespace dropcast::codegen
