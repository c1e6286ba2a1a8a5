// What dropcast has done in this process.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dispatcher/lazy/window.h"
#include "dispatcher/precision/fp8_choice.h"
#include "dispatcher/precision/layer_range.h"
#include "dispatcher/report/findings.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast {

struct OperatorCalls {
  int64_t lowered = 0;
  int64_t widened = 0;
  int64_t promoted = 0;
  int64_t kept = 0;
};

struct Report {
  std::map<std::string, OperatorCalls> operators;
  OperatorCalls total;
  int64_t retried_calls = 0;
  double short_flops = 0;
  double fp8_flops = 0;
  double all_flops = 0;
  weight_cache::Statistics cache;
  scaling::Statistics scaling;
  std::vector<scaling::MovedLayer> moved_from_fp8;
  std::vector<SiteFacts> repairs;  // the most frequent first
  lazy::Statistics fusion;
  std::vector<SiteFacts> flushes;  // the most frequent first
  std::optional<check::Findings> check;
};

Report current_report();
std::string json_of(const Report& report);

}  // namespace dropcast
