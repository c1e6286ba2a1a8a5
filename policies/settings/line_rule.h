// A rule for source code: `gpytorch/`, `model.py`, `model.py:120`, `model.py:10-20`.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "policies/settings/given_rule.h"

namespace dropcast {

struct LineRule : GivenRule {
  // None if the target names an operator. Throws std::invalid_argument if its lines are not valid.
  static std::optional<LineRule> parse(const GivenRule& given, std::string_view place);

  // The path has to end in the rule's file, or pass through its folder. `?` stands for any byte.
  bool covers_file(std::string_view path) const;
  bool is_wider_than(const LineRule& other) const;
  bool is_for_folder() const { return file.ends_with('/'); }

  std::string file;
  std::string file_as_it_looks;  // an odd space may be the file's own, or have come with pasting
  int first = 1;
  int last = std::numeric_limits<int>::max();
};

// IPython names a cell's code by a hash of its text, and by something that changes at a restart.
// This gives the name without the latter, or none if the path is not a cell's.
std::optional<std::string> lasting_name_of_cell(std::string_view path);

// With `?` for each byte that a rule, a terminal or a shell's single quotes would misread.
std::string path_in_a_rule(std::string_view path);

}  // namespace dropcast
