// The number that fp16 gradients are multiplied by, so that small ones do not vanish.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace dropcast {

class LossScale {
 public:
  static constexpr double kStart = 0x1p16;
  static constexpr double kFloor = 1;
  static constexpr double kCeiling = 0x1p48;  // leaves fp32 gradients room
  static constexpr int kCleanStepsToGrow = 2000;
  static constexpr int kOverflowsToBlameAFixedScale = 8;

  explicit LossScale(std::optional<double> fixed = std::nullopt)
      : value_(fixed.value_or(kStart)), is_fixed_(fixed.has_value()) {}

  double value() const { return value_; }
  bool is_fixed() const { return is_fixed_; }
  int64_t skipped_steps() const { return skipped_steps_; }
  // Whether steps overflow although the scale can go no lower.
  bool is_stuck() const { return is_stuck_; }

  void note_step(bool overflowed);
  // Continues from a scale that a trial found to fit.
  void adopt(double value);

 private:
  double value_;
  bool is_fixed_;
  bool is_stuck_ = false;
  int clean_in_a_row_ = 0;
  int overflows_in_a_row_ = 0;
  int64_t skipped_steps_ = 0;
};

// Each trial costs a backward pass, so trials go down in longer strides than steps do.
constexpr double kTrialStride = 16;
// How much a gradient may grow in the part of a graph that a trial cannot run. A weight's gradient
// sums over the batch, but below a single number a mean usually divides by the batch first.
constexpr double untried_growth(int64_t elements) {
  return elements > 1 ? 1000 : 100;
}

// For a pass that is itself differentiated. Parts of the second pass run at its own scale divided
// by this one, so this takes just what lifts its largest result to about 2, or half if that is
// unknown.
double share_of_first_order(double scale, double largest_result = 0);

// Whether an autograd.Function, by its node's name, is known to be linear in its gradient and to
// compute in 16 bits. It then gets the scaled gradient, as PyTorch's own formulas do.
bool takes_scaled_gradients(std::string_view node_name);

// Whether an optimizer, by its class's name, is known to leave alone parameters with no gradient.
bool skips_missing_gradients(std::string_view optimizer);

}  // namespace dropcast
