// Tells a model's products and convolutions from the other maths in a job.
#pragma once

#include <cstdint>

namespace dropcast {

struct ProductFacts {
  bool has_lowered = false;     // an operand is already lowered
  bool needs_gradient = false;  // an operand requires grad
  bool has_vector = false;      // an operand has fewer than two dimensions
  bool is_gram = false;         // two operands are the same numbers, as in x @ x.T
  int64_t parameter_size = 0;   // elements in the largest operand that is a parameter
  int64_t multiplications = 0;
};

// Under this size a parameter is geometry (a rotation, a transition matrix) rather than a layer.
constexpr int64_t kSmallestLayer = 64;
// Under this many multiplications, 16 bits save less time than the casts cost. Such products are
// the ones that feed solvers.
constexpr int64_t kSmallestLoweredProduct = int64_t{1} << 21;

constexpr bool is_model_product(const ProductFacts& facts) {
  // Rounding a Gram matrix to 16 bits can cost it its positive definiteness.
  if (facts.has_vector || facts.is_gram) return false;
  if (facts.parameter_size >= kSmallestLayer) return true;
  return (facts.has_lowered || facts.needs_gradient) &&
         facts.multiplications >= kSmallestLoweredProduct;
}

// Of a convolution whose weight needs no gradient.
struct ConvolutionFacts {
  bool has_bias = false;
  int64_t channels_per_filter = 0;
  int64_t groups = 0;
};

// A blur, an edge filter, a resampler or the window of SSIM: constant, and applied to each of a
// few channels separately.
constexpr bool is_fixed_filter(const ConvolutionFacts& facts) {
  constexpr int64_t kMostImageChannels = 4;
  return !facts.has_bias && facts.channels_per_filter == 1 && facts.groups <= kMostImageChannels;
}

}  // namespace dropcast
