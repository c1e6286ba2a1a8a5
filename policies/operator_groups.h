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

struct OwnLayer {
  std::string_view name;
  std::string_view overload;
  LayerKind layer;
};
std::span<const OwnLayer> own_layers();

// Those that make up most of a backward pass, and spoil a finite gradient only if it is huge.
std::string_view routine_backward_operators();

}  // namespace dropcast
