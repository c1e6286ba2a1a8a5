#include "dispatcher/plan/skip_reasons.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <vector>

#include "dispatcher/plan/plan.h"
#include "dispatcher/state/options.h"

namespace dropcast {
namespace {

// In the order of SkipReason.
constexpr auto kExplanations = std::to_array<std::string_view>({
    "layers ran on the CPU, which is cast only with DROPCAST_DEVICES=cpu",
    "layers ran on a device that DROPCAST_DEVICES does not name",
    "layers were float64, which is never lowered",
    "layers were 16-bit already",
    "layers ran with casting switched off, as under torch.autocast(enabled=False)",
    "products or filters did not look like a model's, being narrow or having nothing trainable",
    "products were sparse or complex",
    "layers could not be scaled into fp16's range, being recurrent, compiled or transformed",
    "the GPU has no bf16, and fp16 is used only if you ask for it, as with DROPCAST=fp16",
    "layers had under 16 inputs or outputs, and would gain nothing",
    "layers needed fp32's digits",
    "your rules kept layers out of 16 bits",
});

std::atomic<unsigned> skip_reasons{0};

constexpr unsigned bit_of(SkipReason reason) {
  return 1U << static_cast<unsigned>(reason);
}

// The fast path may run such a layer and note nothing, but its plan counts the call.
bool has_layer_with_other_rule() {
  bool found = false;
  for_each_plan([&](const Plan& plan) {
    const Counts& counts = plan.counts;
    found = found || (plan.layer_form && plan.policy.rule != Rule::lower &&
                      counts.widened + counts.promoted + counts.kept > 0);
  });
  return found;
}

// Such a rule works by switching casting off, so to its layers it looks like the job's own doing.
bool has_module_switched_off() {
  return std::ranges::any_of(user_rules().by_module(), [](const ModuleRule& each) {
    return each.rule != Rule::lower && !each.is_unused();
  });
}

}  // namespace

void note_skip_reason(SkipReason reason) {
  const unsigned bit = bit_of(reason);
  if ((skip_reasons.load(std::memory_order_relaxed) & bit) == 0) skip_reasons |= bit;
}

bool has_skipped_a_layer() {
  return skip_reasons != 0 || has_layer_with_other_rule();
}

std::string why_nothing_was_lowered() {
  unsigned reasons = skip_reasons;
  if ((reasons & bit_of(SkipReason::cast_disabled)) != 0 && has_module_switched_off()) {
    reasons = (reasons & ~bit_of(SkipReason::cast_disabled)) | bit_of(SkipReason::by_rules);
  }
  if (has_layer_with_other_rule()) reasons |= bit_of(SkipReason::by_rules);
  if (reasons == 0) {
    return "it ran no linear, convolution, RNN or attention layer, unless in compiled code from a "
           "cache";
  }
  std::vector<std::string_view> met;
  for (size_t i = 0; i < kExplanations.size(); ++i) {
    if ((reasons & (1U << i)) != 0) met.push_back(kExplanations.at(i));
  }
  return fmt::format("{}", fmt::join(met, "; "));
}

}  // namespace dropcast
