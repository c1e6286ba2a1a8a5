#include "policies/loss_scale.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace dropcast {
namespace {

// Parts of names.
constexpr auto kScaledFunctions = std::to_array<std::string_view>({
    "CompiledFunctionBackward",  // torch.compile
    "GraphedBackward",           // make_graphed_callables
    "AutogradOpBackward",        // flex_attention, cond and other higher-order operators
    "GeneratedBackwardFor",      // torch.library
    "FlashAttn",                 // flash-attn
    "_fMHA",                     // xformers
});

constexpr auto kCarefulOptimizers = std::to_array<std::string_view>(
    {"ASGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax", "FusedAdam", "FusedSGD",
     "LBFGS", "Muon", "NAdam", "RAdam", "RMSprop", "Rprop", "SGD", "SparseAdam"});

}  // namespace

void LossScale::note_step(bool overflowed) {
  clean_in_a_row_ = overflowed ? 0 : (clean_in_a_row_ + 1) % kCleanStepsToGrow;
  overflows_in_a_row_ =
      overflowed ? std::min(overflows_in_a_row_ + 1, kOverflowsToBlameAFixedScale) : 0;
  skipped_steps_ += overflowed ? 1 : 0;
  if (is_fixed_) {
    is_stuck_ = overflows_in_a_row_ == kOverflowsToBlameAFixedScale;
    return;
  }
  is_stuck_ = overflowed && value_ == kFloor;
  if (overflowed) {
    value_ = std::max(value_ / 2, kFloor);
  } else if (clean_in_a_row_ == 0) {
    value_ = std::min(value_ * 2, kCeiling);
  }
}

void LossScale::adopt(double value) {
  if (is_fixed_ || value == value_) return;
  value_ = value;
  clean_in_a_row_ = 0;
}

double share_of_first_order(double scale, double largest_result) {
  if (largest_result > 0 && std::isfinite(largest_result)) {
    return std::min(scale, std::max(1.0, std::exp2(1 - std::ilogb(largest_result))));
  }
  return std::exp2(std::ilogb(scale) / 2);  // NOLINT(bugprone-integer-division): a power of two
}

bool takes_scaled_gradients(std::string_view node_name) {
  return std::any_of(kScaledFunctions.begin(), kScaledFunctions.end(), [&](std::string_view part) {
    return node_name.find(part) != std::string_view::npos;
  });
}

bool skips_missing_gradients(std::string_view optimizer) {
  return std::find(kCarefulOptimizers.begin(), kCarefulOptimizers.end(), optimizer) !=
         kCarefulOptimizers.end();
}

}  // namespace dropcast
