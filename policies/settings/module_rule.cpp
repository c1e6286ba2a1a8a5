#include "policies/settings/module_rule.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "policies/text.h"

namespace dropcast {

std::optional<ModuleRule> ModuleRule::parse(const GivenRule& given, std::string_view place) {
  const std::string target = folded(given.target);
  const size_t colon = target.find(':');
  const std::string kind = target.substr(0, colon);
  if (colon == std::string::npos || (kind != "module" && kind != "class") ||
      target[colon + 1] == ':') {
    return std::nullopt;
  }
  ModuleRule result{given, kind == "class", std::string(unquoted(target.substr(colon + 1)))};
  std::string& name = result.pattern;
  // As code has them: `nn.LayerNorm` and `layers[0]`.
  if (result.is_for_class) name.erase(0, name.rfind('.') + 1);
  std::erase_if(name, [](char letter) { return letter == ']' || letter == '"' || letter == '\''; });
  if (name.starts_with('[')) name.erase(0, 1);
  std::ranges::replace(name, '[', '.');
  if (name.empty()) {
    throw std::invalid_argument(
        fmt::format("{}: {} has no name. Write it as module:lm_head or class:RMSNorm", place,
                    json_string(given.target.substr(0, kLongestQuote))));
  }
  return result;
}

std::string target_for_module(std::string_view name) {
  constexpr std::u32string_view kSyntax = U"#,=:*[]'\"`“”‘’";
  std::string target = "module:";
  for (const Letter& letter : letters_of(name)) {
    const bool is_misread = letter.is_control() || letter.is_blank() ||
                            kSyntax.find(letter.code) != std::u32string_view::npos;
    target += is_misread ? "?" : letter.bytes;
  }
  return target;
}

}  // namespace dropcast
