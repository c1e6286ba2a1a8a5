// Which backward nodes get fp16's gradients scaled, and how much room they are left.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>

namespace dropcast {

// Whether one of PyTorch's or dropcast's nodes, by its name, is known to take an fp32 gradient
// beside fp16 saved tensors, and to round nothing to fp16. Any other that touches fp16 is scaled.
bool takes_true_gradients(std::string_view node_name, bool is_on_cpu);

// Whether an autograd.Function is known to be linear in its gradient and to compute in 16 bits. Any
// other may be neither, so it gets the true gradient.
bool takes_scaled_gradients(std::string_view node_name);

// How many times its gradient's norm a node's results may be, whatever its operands. A sum of all
// the elements is at most their norm times the root of their number.
inline double least_gain(int64_t elements) {
  constexpr double kOfAnyFormula = 1024;
  return std::max(kOfAnyFormula, std::sqrt(static_cast<double>(elements)));
}

// The room that each of a product's two operands is left, so that their norms multiplied fit.
constexpr double kRoomOfAFactor = 181.02;  // the root of 2^15
// Of a layer whose operands have that room. Its bias's gradient is a sum of so many terms.
inline double gain_of_scaled_layer(int64_t terms) {
  return std::max(kRoomOfAFactor, std::sqrt(static_cast<double>(terms)));
}
// Attention's result is a mean of its values, which dropout enlarges.
constexpr double kRoomOfValues = 64;

// A row of a scaled gradient that stays under this keeps at most four bits.
constexpr double kSmallestScaledRow = 0x1p-20;
// Of a weight's gradient, in such rows. With more, the layer is not for fp16.
constexpr double kLargestLostShare = 0.1;

}  // namespace dropcast
