// What all of a user's rules have, whatever they are for.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "policies/fp8.h"
#include "policies/policy.h"

namespace dropcast {

struct GivenRule {
  void note_call() const { has_met_call->store(true, std::memory_order_relaxed); }
  bool is_unused() const { return !has_met_call->load(std::memory_order_relaxed); }
  // The rule `bf16` only keeps a layer out of FP8.
  bool overrides_guard() const { return rule == Rule::lower && recipe != Recipe::bf16; }
  std::string_view word() const {
    return recipe == Recipe::automatic ? name_of(rule) : recipe == Recipe::fp8 ? "fp8" : "bf16";
  }

  std::string target;  // as the user wrote it
  Rule rule = Rule::fp32;
  Recipe recipe = Recipe::automatic;  // the words `fp8` and `bf16` mean `lower`, with a recipe
  std::shared_ptr<std::atomic<bool>> has_met_call = std::make_shared<std::atomic<bool>>(false);
};

}  // namespace dropcast
