// Spreads addresses over a table's buckets. Their low bits are alike, because of alignment.
#pragma once

#include <cstddef>
#include <cstdint>

namespace dropcast {

// An index under 2^bits.
inline size_t address_hash(const void* address, unsigned bits) {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return reinterpret_cast<uintptr_t>(address) * kGoldenRatio >> (64 - bits);
}

}  // namespace dropcast
