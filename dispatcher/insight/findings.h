// What the check has found, and the rule that follows from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dispatcher/call/sites.h"
#include "dispatcher/insight/finite_log.h"

namespace dropcast::check {

struct Findings {
  int64_t samples = 0;
  std::vector<SiteFacts> worst;  // each line's worst operator, worst first
  std::optional<NonFinite> non_finite;
  std::string rule;  // for the worst fault; empty if nothing was sampled
};

Findings findings();

// Whether the result left fp16's range, so that fp32 would mend it.
bool is_overflow(const NonFinite& found);

}  // namespace dropcast::check
