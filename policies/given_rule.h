// What all of a user's rules have, whatever they are for.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "policies/policy.h"

namespace dropcast {

struct GivenRule {
  void note_call() const { has_met_call->store(true, std::memory_order_relaxed); }
  bool is_unused() const { return !has_met_call->load(std::memory_order_relaxed); }

  std::string target;  // as the user wrote it
  Rule rule = Rule::fp32;
  std::shared_ptr<std::atomic<bool>> has_met_call = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace dropcast
