// A rule for Python modules: `module:encoder.layers.*.mlp`, `class:RMSNorm`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policies/settings/given_rule.h"

namespace dropcast {

struct ModuleRule : GivenRule {
  // None if the target is of another kind. Throws std::invalid_argument if it has no name.
  static std::optional<ModuleRule> parse(const GivenRule& given, std::string_view place);

  bool is_for_class = false;
  std::string pattern;  // folded, with `*` for any text and `?` for any letter
};

// `module:` and the name, with `?` for each letter that a rule, a terminal or a shell would
// misread.
std::string target_for_module(std::string_view name);

}  // namespace dropcast
