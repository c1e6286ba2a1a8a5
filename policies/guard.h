// When a layer keeps more digits than 16 bits have. See Note [The guard].
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

namespace dropcast {

// How exactly a layer is computed. It only ever climbs.
enum class Rung : uint8_t {
  lowered,
  fp32_result,  // of 16-bit operands
  two_terms,    // each operand is a sum of two bf16 numbers, and the result is fp32
  fp32,
};
inline constexpr std::array kRungNames{"16 bits", "an fp32 result", "two-term operands", "fp32"};

enum class Reason : uint8_t { rounding, near_ties, phase, lost_rows };
inline constexpr std::array kReasonNames{"rounding", "near ties", "a large phase",
                                         "gradient rows beyond fp16's range"};

// A check makes the host wait, so they grow rare. Calls are numbered from 1.
constexpr bool is_guarded_call(uint64_t number) {
  constexpr uint64_t kLongestGap = 4096;
  const bool is_power_of_four = std::has_single_bit(number) && std::countr_zero(number) % 2 == 0;
  return number == 2 || is_power_of_four || number % kLongestGap == 0;
}

// So do those after new weights, since an evolution strategy loads some for every call.
constexpr bool is_guarded_load(uint64_t number) {
  constexpr uint64_t kAlwaysGuarded = 16;
  return number <= kAlwaysGuarded || is_guarded_call(number);
}

// The largest errors that a layer may have, relative to how much its result varies. In pretrained
// language and vision models, bf16 costs a layer up to 0.6% across its outputs and attention 1.5%.
constexpr double kLargestErrorAcrossOutputs = 0.015;
constexpr double kLargestErrorOfAttention = 0.03;
// Rows grow alike in a deep model that is not trained yet, so this one has more room.
constexpr double kLargestErrorAcrossRows = 0.05;
// One factor serves all of an fp16 operand, so its small rows can be lost. Each counts alike.
constexpr double kLargestErrorOfEachRow = 0.05;
// Relative to how far the call has moved it. A layer that is nearly the identity carries state too.
constexpr double kLargestErrorOfState = 0.05;
// A layer that has to move takes the first rung with this share of the largest error.
constexpr double kShareToClimbTo = 0.5;

// A shorter line of a result can be nearly constant by chance.
constexpr int64_t kShortestLine = 16;

// Two terms take three products on the tensor cores, and three copies of the weight. Under these
// sizes one product in fp32 is as quick, and needs no such memory.
constexpr bool two_terms_pay(int64_t rows, int64_t weight_elements) {
  constexpr int64_t kFewestRows = 768;
  constexpr int64_t kFewestMultiplications = int64_t{1} << 30;
  return rows >= kFewestRows && rows * weight_elements >= kFewestMultiplications;
}

// An operator that chooses among its input's values.
struct Selection {
  std::string_view name;
  bool takes_smallest = false;
  bool orders_all = false;
  bool may_pool = false;  // jobs also call it for the values alone
};

inline constexpr auto kSelections = std::to_array<Selection>({
    {.name = "aten::topk"},
    {.name = "aten::argmax"},
    {.name = "aten::argmin", .takes_smallest = true},
    {.name = "aten::kthvalue", .takes_smallest = true},
    {.name = "aten::sort", .orders_all = true},
    {.name = "aten::argsort", .orders_all = true},
    {.name = "aten::max", .may_pool = true},
    {.name = "aten::min", .takes_smallest = true, .may_pool = true},
});

// Two values are a near tie if their gap is under this many times its error. A few rows, as in
// generation, stand for the many that are not checked.
constexpr double margin_of_near_ties(int64_t rows) {
  return std::clamp(256 / static_cast<double>(rows), 4.0, 64.0);
}
constexpr double kLargestShareOfNearTies = 0.002;

// A periodic function drops its input's leading digits, so a large phase needs many. Differences
// do too, but a job also takes those to measure a layer's error, which must not change the layer.
inline constexpr auto kPeriodic = std::to_array<std::string_view>(
    {"aten::sin", "aten::cos", "aten::remainder", "aten::fmod", "aten::frac"});
// Relative to the size of the function's result.
constexpr double kLargestErrorOfPeriodic = 0.03;

constexpr bool is_periodic(std::string_view name) {
  if (name.ends_with('_')) name.remove_suffix(1);
  return std::ranges::count(kPeriodic, name) > 0;
}

// So many operators after a layer are watched for a selection or a periodic function.
constexpr int kLongestTrail = 48;

}  // namespace dropcast
