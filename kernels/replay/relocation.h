// Note [Library calls]
//
// cuBLAS and cuDNN launch their kernels themselves, in ways that cannot be intercepted, and spend
// up to 30 µs choosing and preparing them. But the same call always gives the same launches, except
// for its addresses.
//
// So a call that repeats is captured, which runs nothing: twice as it is, and once with each
// address shifted by another amount. A word of a kernel's arguments that has moved by one of those
// amounts holds that address. Later calls copy the launches, and fill in their own addresses.
//
// If anything else has moved, the library has done more with an address than add to it, and the
// call always goes to the library. Padding may hold anything, and shows itself between the first
// two.
#pragma once

#include <optional>

#include "kernels/replay/commands.h"
#include "kernels/replay/library_call.h"
#include "support/addresses.h"

namespace dropcast::replay {

// Null stays null, equal addresses stay equal, and each keeps its alignment up to kMostAlignment.
constexpr uintptr_t kMostAlignment = 256;
std::vector<uintptr_t> shifted(Addresses addresses);

class Relocatable {
 public:
  // `captures` are for `addresses`, for those again, and for `others`.
  static std::optional<Relocatable> from(const std::array<CommandList, 3>& captures,
                                         Addresses addresses, Addresses others);

  // They last until the next call.
  const CommandList& commands_for(Addresses addresses);

 private:
  struct Relocation {
    size_t command;
    size_t place;  // in its arguments
    size_t bytes;
    size_t slot;  // among the addresses
    uintptr_t offset;
  };

  CommandList commands_;
  std::vector<Relocation> relocations_;
};

}  // namespace dropcast::replay
