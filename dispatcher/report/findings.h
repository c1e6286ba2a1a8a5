// What the check has found, and the rule that follows from it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dispatcher/plan/sites.h"
#include "dispatcher/report/finite_log.h"

namespace dropcast::check {

// The lowered calls that one rule would put back in fp32.
struct Layer {
  std::string rule;
  double own_error = 0;
  double error = 0;  // its own, or what it causes in its readers
};

struct Findings {
  int64_t samples = 0;
  std::vector<SiteFacts> worst;  // each line's worst operator, worst first
  std::vector<Layer> layers;     // all of them, worst first
  // Set if all lines' errors are ordinary, but one layer's is large beside how much its results
  // vary, as with logits far from zero. The rule is then for that layer.
  std::optional<double> hidden_error;
  std::optional<NonFinite> non_finite;
  std::string rule;  // for the worst fault; empty if nothing was sampled
};

Findings findings();

}  // namespace dropcast::check
