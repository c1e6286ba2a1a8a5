// Tells a model's products and convolutions from the other maths in a job.
#pragma once

#include <cstdint>

#include "policies/lineage.h"

namespace dropcast {

// Nothing here is a batch size or a sequence length, so a line is lowered at every size or at none.
struct Factor {
  int64_t dimensions = 0;
  int64_t width = 0;            // its innermost size in memory: for a layer's output, the features
  bool sums_over_width = true;  // otherwise the product sums over its rows or tokens
  Lineage lineage = Lineage::data;
  bool is_layer = false;         // a trainable parameter, of a layer's size
  bool is_frozen_layer = false;  // the same, but frozen: it may be a filter bank instead
};

struct ProductFacts {
  Factor left;
  Factor right;
  int64_t inner_size = 0;  // the terms in each sum
  bool is_gram = false;    // the factors are the same numbers, as in x @ x.T
};

// Under this size a parameter is geometry (a rotation, a transition matrix) rather than a layer.
constexpr int64_t kSmallestLayer = 64;
// Under this many features a product is bound by memory, and is one of points, distances or codes.
constexpr int64_t kNarrowestLowered = 16;

// A Gram product's two gradients can be one, if the result's is first added to its transpose.
constexpr bool pays_to_join_gradients(int64_t elements_of_factor, int64_t rows, int64_t terms) {
  constexpr int64_t kFewest = 1 << 20;
  return elements_of_factor >= kFewest && rows <= terms;
}

constexpr bool is_model_product(const ProductFacts& facts) {
  const auto& [left, right, inner_size, is_gram] = facts;
  // Rounding a Gram matrix to 16 bits can cost it its positive definiteness, and a product of
  // weights alone is itself a weight.
  if (left.dimensions < 2 || right.dimensions < 2 || is_gram ||
      (left.lineage == Lineage::weights && right.lineage == Lineage::weights)) {
    return false;
  }
  const Lineage nearest = std::max(left.lineage, right.lineage);
  const bool is_wide = inner_size >= kNarrowestLowered;
  if (left.is_layer || right.is_layer) return is_wide;
  if (left.is_frozen_layer || right.is_frozen_layer) return is_wide && is_activation(nearest);

  // In these three the inner size counts tokens, so it must not decide.
  const bool is_batched = left.dimensions > 2 || right.dimensions > 2;
  if (!left.sums_over_width && (right.dimensions > 2 || !is_batched)) {
    // Linear attention. Without a batch it is a statistic, and when narrow, normal equations.
    return is_batched && is_of_layers(nearest) && right.width >= kNarrowestLowered;
  }
  if (!right.sums_over_width && is_of_layers(right.lineage) && !is_of_layers(left.lineage)) {
    return right.width >= kNarrowestLowered;  // attention weights or a graph, times values
  }
  if (!right.sums_over_width && right.dimensions > 2) return is_of_layers(right.lineage);

  // A batch of activations is attention after a rotation or a norm. Two matrices feed a solver.
  return is_wide && (is_of_layers(nearest) || (is_batched && is_activation(nearest)));
}

// Of a convolution whose weight is neither trained nor computed by a layer.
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
