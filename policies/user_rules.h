// The rules that a user gives in DROPCAST_RULES.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policies/policy.h"

namespace dropcast {

// All functions throw std::invalid_argument with a message for the user.
class UserRules {
 public:
  // `softmax=fp32,aten::mm=keep`, or `@FILE`.
  static UserRules from_setting(std::string_view setting);
  // Rules on lines or between commas, with `#` comments. `origin` names the text in messages.
  static UserRules parse(std::string_view text, std::string_view origin);

  // A rule for an overload wins over one for the operator; among equals the last one wins.
  std::optional<Rule> find(const OperatorId& id) const;

  // Throws if a rule names an aten operator that is not among `names` (`name` and
  // `name.overload`). Other namespaces cannot be checked: jobs register them later.
  void check_aten_names(std::span<const std::string> names) const;

  // Equal for rules that were given alike, wherever they came from.
  std::string describe() const;
  bool empty() const { return entries_.empty(); }

 private:
  struct Entry {
    std::string space;
    std::string name;  // with `.overload`, if one was given
    Rule rule;
    std::string place;
  };

  static Entry parse_entry(std::string_view text, std::string place);

  std::vector<Entry> entries_;
};

}  // namespace dropcast
