#include "policies/user_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <system_error>

#include "policies/text.h"

namespace dropcast {
namespace {

constexpr size_t kLargestFile = 1'000'000;
constexpr size_t kLongestQuote = 80;

std::string read_rule_file(const std::string& path) {
  const auto close = [](FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"), close);
  std::string text(kLargestFile + 1, '\0');
  if (file) text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (!file || std::ferror(file.get()) != 0) {
    throw std::invalid_argument(fmt::format("DROPCAST_RULES: cannot read {}: {}", path,
                                            std::generic_category().message(errno)));
  }
  if (text.size() > kLargestFile) {
    throw std::invalid_argument(
        fmt::format("DROPCAST_RULES: {} is over 1 MB. A rule file has one OPERATOR=RULE a line; "
                    "check the path",
                    path));
  }
  if (text.find('\0') != std::string::npos) {
    throw std::invalid_argument(
        fmt::format("DROPCAST_RULES: {} is not UTF-8 text; save it as UTF-8", path));
  }
  return text;
}

// Turns the ways in which Python code spells an operator into `space::name`.
std::string qualified(std::string name) {
  constexpr std::string_view kOps = "torch.ops.";
  if (name.starts_with(kOps)) {
    name.erase(0, kOps.size());
    if (const size_t dot = name.find('.'); dot != std::string::npos) name.replace(dot, 1, "::");
    return name;
  }
  constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"torch.nn.functional.", ""},
      {"torch.tensor.", ""},
      {"torch.linalg.", "linalg_"},
      {"torch.fft.", "fft_"},
      {"torch.special.", "special_"},
      {"torch.", ""},
      {"aten.", ""},
      {"f.", ""},
  });
  for (const auto& [prefix, replacement] : kPrefixes) {
    if (name.starts_with(prefix)) return name.replace(0, prefix.size(), replacement);
  }
  return name;
}

}  // namespace

UserRules UserRules::from_setting(std::string_view setting) {
  setting = trimmed(setting);
  if (!setting.starts_with('@')) return parse(setting, "DROPCAST_RULES");
  const std::string path(trimmed(setting.substr(1)));
  return parse(read_rule_file(path), path);
}

UserRules UserRules::parse(std::string_view text, std::string_view origin) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const bool only_returns = text.find('\n') == std::string_view::npos;
  UserRules rules;
  size_t number = 0;
  for (const std::string_view line : split(text, only_returns ? '\r' : '\n')) {
    ++number;
    for (const std::string_view piece : split(line.substr(0, line.find('#')), ',')) {
      if (trimmed(piece).empty()) continue;
      rules.entries_.push_back(parse_entry(piece, fmt::format("{}, line {}", origin, number)));
    }
  }
  return rules;
}

UserRules::Entry UserRules::parse_entry(std::string_view text, std::string place) {
  const std::vector<std::string_view> sides = split(text, '=');
  const std::string name = qualified(folded(sides[0]));
  const OperatorId id = OperatorId::parse(name, "");
  if (sides.size() != 2 || id.space.empty() || id.name.empty()) {
    throw std::invalid_argument(
        fmt::format("{}: {} is not a rule. Write OPERATOR=RULE, such as softmax=fp32", place,
                    json_string(trimmed(text).substr(0, kLongestQuote))));
  }
  const std::optional<Rule> rule = rule_named(folded(sides[1]));
  if (!rule) {
    throw std::invalid_argument(
        fmt::format("{}: unknown rule {}. Valid rules: lower, fp32, promote, keep", place,
                    json_string(trimmed(sides[1]).substr(0, kLongestQuote))));
  }
  return {std::string(id.space), std::string(id.name), *rule, std::move(place)};
}

std::optional<Rule> UserRules::find(const OperatorId& id) const {
  if (entries_.empty()) return std::nullopt;
  const std::string space = folded(id.space);
  const std::string_view overload = id.overload.empty() ? "default" : id.overload;
  for (const std::string& name :
       {folded(fmt::format("{}.{}", id.name, overload)), folded(id.name), folded(id.family())}) {
    const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
      return entry.space == space && entry.name == name;
    });
    if (found != entries_.rend()) return found->rule;
  }
  return std::nullopt;
}

std::string UserRules::describe() const {
  std::string text;
  for (const Entry& entry : entries_)
    text += fmt::format("{}::{}={},", entry.space, entry.name, name_of(entry.rule));
  return text;
}

void UserRules::check_aten_names(std::span<const std::string> names) const {
  std::vector<std::string> known(names.size());
  std::transform(names.begin(), names.end(), known.begin(), folded);
  std::sort(known.begin(), known.end());
  for (const Entry& entry : entries_) {
    if (entry.space != "aten" || std::binary_search(known.begin(), known.end(), entry.name)) {
      continue;
    }
    throw std::invalid_argument(
        fmt::format("{}: unknown operator {}. The nearest valid name is {}", entry.place,
                    json_string(entry.name.substr(0, kLongestQuote)), nearest(entry.name, known)));
  }
}

}  // namespace dropcast
