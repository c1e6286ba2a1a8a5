// The built-in rules, as groups of operators that share a reason.
#pragma once

#include <span>
#include <string_view>

#include "policies/policy.h"

namespace dropcast {

struct OperatorGroup {
  Policy policy;
  // Separated by spaces: `name`, `name.overload` or `space::name`. A `*` may stand at either end.
  // A name covers its in-place form. An exact name wins over a pattern, and an earlier pattern
  // over a later one.
  std::string_view names;
};

std::span<const OperatorGroup> operator_groups();

struct FusedOperator {
  std::string_view name;
  std::string_view overload;
  Fusion fusion;
};
std::span<const FusedOperator> fused_operators();

// Those that make up most of a backward pass, and spoil a finite gradient only if it is huge.
std::string_view routine_backward_operators();

// With fp32 outputs these read 16 bits, as layers do: the window cannot take all of their work.
std::string_view original_readers();

// The aten operators that take an auto channels-last tensor as it is, separated by spaces.
std::string_view layout_blind_operators();
// Those of them that do so only if their `padding` is zero.
std::string_view blind_unless_padded_operators();
// Those whose first argument, a gradient, must have the layout of their second.
std::string_view one_layout_operators();

}  // namespace dropcast
