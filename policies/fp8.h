// Which linear layers take FP8, and when one gives it up.
#pragma once

#include <bit>
#include <cstdint>

namespace dropcast {

// How a bf16 layer multiplies.
enum class Recipe : uint8_t {
  automatic,  // in FP8 where the dtype is fp8 and that is faster
  bf16,
  fp8,
};

// The operators that can be such a layer, if their second factor is a weight.
constexpr const char* kFp8Operators = "linear addmm matmul mm";

struct LayerSizes {
  int64_t rows;
  int64_t inputs;
  int64_t outputs;
};

// FP8 takes over two fifths off a product's time, and the costs are given in as many
// multiplications as it takes to make up for them. They come from the kernels' times on an H100.
// Inference has a third of the gain and half of the cost, but follows the same rule, so that it
// agrees with training.
constexpr int64_t kCostOfAnActivation = 620;  // reading it twice, and writing both layouts
constexpr int64_t kCostOfAWeight = 500;       // the same, less its cast to bf16
constexpr int64_t kCostOfLaunches = 12'000'000'000;

constexpr bool fp8_pays_with_enough_rows(const LayerSizes& layer) {
  return layer.inputs * layer.outputs > kCostOfAnActivation * (layer.inputs + layer.outputs);
}

constexpr bool fp8_pays(const LayerSizes& layer) {
  const int64_t weights = layer.inputs * layer.outputs;
  const int64_t gain_of_a_row = weights - kCostOfAnActivation * (layer.inputs + layer.outputs);
  return layer.rows * gain_of_a_row >= kCostOfAWeight * weights + kCostOfLaunches;
}

// A table of positions can have the shape of an MLP's layer, which is up to four times as long.
constexpr bool is_like_a_vocabulary(int64_t entries, int64_t width) {
  return entries > 4 * width;
}

// No MLP widens by so much, even with its gate in the same layer.
constexpr bool has_shape_of_a_head(const LayerSizes& layer) {
  return layer.outputs > 16 * layer.inputs;
}

// A sample makes the host wait, so they grow rare.
constexpr bool is_sampled_call(uint64_t number) {
  return std::has_single_bit(number) || number % 64 == 0;
}

// Twice what rounding gives without outliers.
constexpr double kLargestFp8Error = 0.08;

}  // namespace dropcast
