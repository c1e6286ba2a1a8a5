// When a product's operands are padded with zeros. cuBLAS's quick kernels need rows of whole
// 16-byte words, and the others take several times as long.
#pragma once

#include <cstdint>

namespace dropcast {

constexpr int64_t padding_of(int64_t size) {
  constexpr int64_t kWord = 8;
  return (kWord - size % kWord) % kWord;
}

// Padding a layer costs the host about 80 µs, forward and backward. A smaller product does not save
// the GPU that much.
constexpr int64_t kFewestPaddedMultiplications = int64_t{1} << 32;

// An activation's padding joins the window that makes or reads it, but a weight's is a pass of its
// own.
constexpr bool padding_pays(int64_t multiplications, int64_t copied_activations,
                            int64_t copied_weights) {
  return multiplications >= 16 * copied_activations + 128 * copied_weights;
}

}  // namespace dropcast
