// A rule for a source file, or for some of its lines: `model.py`, `model.py:120`, `model.py:10-20`.
#pragma once

#include <atomic>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "policies/policy.h"

namespace dropcast {

struct LineRule {
  // None if `target` names an operator. Throws std::invalid_argument if its lines are not valid.
  static std::optional<LineRule> parse(std::string_view target, Rule rule, std::string_view place);

  // The path has to end in the rule's, in which `?` stands for any byte.
  bool covers_file(std::string_view path) const;

  std::string as_given;
  std::string file;
  int first = 1;
  int last = std::numeric_limits<int>::max();
  Rule rule = Rule::fp32;
  std::shared_ptr<std::atomic<bool>> has_applied = std::make_shared<std::atomic<bool>>(false);
};

// With `?` for each byte that a rule, a terminal or a shell's single quotes would misread.
std::string path_in_a_rule(std::string_view path);

}  // namespace dropcast
