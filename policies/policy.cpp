#include "policies/policy.h"

#include <array>

namespace dropcast {
namespace {
constexpr std::array<std::string_view, 4> kRuleNames{"lower", "fp32", "promote", "keep"};
}

OperatorId OperatorId::parse(std::string_view qualified_name, std::string_view overload) {
  const size_t colons = qualified_name.find("::");
  if (colons == std::string_view::npos) return {"aten", qualified_name, overload};
  return {qualified_name.substr(0, colons), qualified_name.substr(colons + 2), overload};
}

std::string_view OperatorId::family() const {
  const bool in_place = name.ends_with('_') && !name.ends_with("__");
  return in_place ? name.substr(0, name.size() - 1) : name;
}

std::string_view name_of(Rule rule) {
  return kRuleNames.at(static_cast<size_t>(rule));
}

std::optional<Rule> rule_named(std::string_view name) {
  for (size_t i = 0; i < kRuleNames.size(); ++i) {
    if (kRuleNames.at(i) == name) return static_cast<Rule>(i);
  }
  return std::nullopt;
}

}  // namespace dropcast
