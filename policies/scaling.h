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

// A linear layer's fp16 input gets its gradient in fp32, or in fp16 if the weight's norm is known.
// That halves a write and two reads, for one launch and one read of the weight.
constexpr bool pays_to_narrow_input_gradient(int64_t input_elements, int64_t weight_elements) {
  constexpr int64_t kFewest = 1 << 23;
  return input_elements >= std::max(kFewest, weight_elements);
}

// So many of a layer's calls are tried beforehand, to see whether fp16 overflows.
constexpr int kTriedCalls = 3;

// fp16's smallest normal number. A tensor that stays under it keeps fewer digits than in bf16.
constexpr double kSmallestInFp16 = 0x1p-14;

// A row of a scaled gradient that stays under this keeps at most four bits.
constexpr double kSmallestScaledRow = 0x1p-20;
// Of a weight's gradient, in such rows. With more, the layer is not for fp16.
constexpr double kLargestLostShare = 0.1;

}  // namespace dropcast
