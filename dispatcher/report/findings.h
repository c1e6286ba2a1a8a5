// What the check has found, and the rule that follows from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dispatcher/plan/sites.h"
#include "dispatcher/report/finite_log.h"

namespace dropcast::check {

// Several times what bf16 costs an ordinary layer.
constexpr double kNotableError = 0.02;

// The lowered calls that one rule would put back in fp32.
struct Layer {
  std::string rule;
  double own_error = 0;
  double error = 0;  // its own, or what it causes in its readers
};

struct Findings {
  int64_t samples = 0;
  std::vector<SiteFacts> worst;       // each line's worst operator, worst first
  std::vector<Layer> layers;          // all of them, worst first
  std::optional<Layer> hidden_fault;  // what ordinary errors hide: a small spread about an offset
  std::optional<NonFinite> non_finite;
  std::string rule;  // for the worst fault; empty if nothing was sampled
};

Findings findings();

// Whether the result left fp16's range, so that fp32 would mend it.
bool is_overflow(const NonFinite& found);

}  // namespace dropcast::check
