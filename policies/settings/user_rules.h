// The rules that a user gives in DROPCAST_RULES.
#pragma once

#include <c10/util/FunctionRef.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policies/policy.h"
#include "policies/settings/line_rule.h"
#include "policies/settings/module_rule.h"

namespace dropcast {

// All functions throw std::invalid_argument with a message for the user.
class UserRules {
 public:
  // `softmax=fp32,aten::mm=keep`, or `@FILE`; or several of these, one to a line.
  static UserRules from_setting(std::string_view setting);
  // Rules on lines or between commas, with `#` comments. `origin` names the text in messages.
  static UserRules parse(std::string_view text, std::string_view origin);

  // A rule for an overload wins over one for the operator; among equals the last one wins.
  std::optional<Rule> find(const OperatorId& id) const;
  Recipe recipe_for(const OperatorId& id) const;
  bool asks_for_fp8() const { return asks_for_fp8_; }

  // The narrowest rule wins, and among equals the last one. `line` is called only if needed.
  const LineRule* find(std::string_view path, c10::function_ref<int()> line) const;
  const std::vector<LineRule>& by_line() const { return by_line_; }
  const std::vector<ModuleRule>& by_module() const { return by_module_; }
  // From `outputs=fp32`, so that a rule file can hold all that a job needs.
  std::optional<bool> fp32_outputs() const { return fp32_outputs_; }

  void note_call(const OperatorId& id) const;
  // The targets of the rules that have met no call.
  std::vector<std::string> unused() const;

  // Throws if a rule names an aten operator that is not among `names` (`name` and
  // `name.overload`). Other namespaces cannot be checked: jobs register them later.
  void check_aten_names(std::span<const std::string> names) const;

  // Equal for rules that were given alike, wherever they came from.
  std::string describe() const;
  bool has_operator_rules() const { return !entries_.empty(); }

 private:
  struct Entry : GivenRule {
    std::string space;
    std::string name;  // with `.overload`, if one was given
    std::string place;
    bool must_exist;
  };

  const GivenRule* given_for(const OperatorId& id) const;
  void add_text(std::string_view text, std::string_view origin, size_t lines_before);
  void add_rule(std::string_view text, std::string place);

  std::vector<Entry> entries_;
  std::vector<LineRule> by_line_;
  std::vector<ModuleRule> by_module_;
  std::optional<bool> fp32_outputs_;
  bool asks_for_fp8_ = false;
};

// `space::name` or `space::name.overload`, in lower case, for any way of spelling an operator.
std::string canonical_operator(std::string_view spelling);

}  // namespace dropcast
