#include "policies/settings/user_rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

// Turns the ways in which Python and C++ code spell an operator into `space::name`.
std::string qualified(std::string name) {
  constexpr std::string_view kOps = "torch.ops.";
  if (name.starts_with(kOps)) {
    name.erase(0, kOps.size());
    if (const size_t dot = name.find('.'); dot != std::string::npos) name.replace(dot, 1, "::");
    return name;
  }
  constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"torch.nn.functional.", ""},
      {"nn.functional.", ""},
      {"torch.tensor.", ""},
      {"torch.linalg.", "linalg_"},
      {"torch.fft.", "fft_"},
      {"torch.special.", "special_"},
      {"torch.", ""},
      {"aten.", ""},
      {"f.", ""},
      {"torch::nn::functional::", ""},
      {"torch::", ""},
      {"at::native::", ""},
      {"at::", ""},
  });
  for (const auto& [prefix, replacement] : kPrefixes) {
    if (name.starts_with(prefix)) return name.replace(0, prefix.size(), replacement);
  }
  return name;
}

// The names by which a rule can mean this overload, the narrowest first.
std::array<std::string, 3> names_of(const OperatorId& id) {
  const std::string_view overload = id.overload.empty() ? "default" : id.overload;
  return {folded(fmt::format("{}.{}", id.name, overload)), folded(id.name), folded(id.family())};
}

}  // namespace

std::string canonical_operator(std::string_view spelling) {
  const std::string name = qualified(folded(unquoted(spelling)));
  const OperatorId id = OperatorId::parse(name, "");
  return fmt::format("{}::{}", id.space, id.name);
}

UserRules UserRules::from_setting(std::string_view setting) {
  UserRules rules;
  size_t number = 0;
  for (const std::string_view line : split(setting, '\n')) {
    if (trimmed(line).starts_with('@')) {
      const std::string path(trimmed(trimmed(line).substr(1)));
      rules.add_text(read_rule_file(path), path, 0);
    } else {
      rules.add_text(line, "DROPCAST_RULES", number);
    }
    ++number;
  }
  return rules;
}

UserRules UserRules::parse(std::string_view text, std::string_view origin) {
  UserRules rules;
  rules.add_text(text, origin, 0);
  return rules;
}

void UserRules::add_text(std::string_view text, std::string_view origin, size_t lines_before) {
  const bool only_returns = text.find('\n') == std::string_view::npos;
  size_t number = lines_before;
  for (const std::string_view line : split(text, only_returns ? '\r' : '\n')) {
    ++number;
    for (const std::string_view piece : split(line.substr(0, line.find('#')), ',')) {
      if (!unquoted(piece).empty()) add_rule(piece, fmt::format("{}, line {}", origin, number));
    }
  }
}

void UserRules::add_rule(std::string_view text, std::string place) {
  const std::vector<std::string_view> sides = split(text, '=');
  const std::string target = folded(unquoted(sides[0]));
  const std::string name = qualified(target);
  const OperatorId id = OperatorId::parse(name, "");
  if (sides.size() != 2 || id.space.empty() || id.name.empty()) {
    throw std::invalid_argument(fmt::format(
        "{}: {} is not a rule. Write OPERATOR=RULE, module:NAME=RULE or FILE:LINE=RULE, such as "
        "softmax=fp32",
        place, json_string(trimmed(text).substr(0, kLongestQuote))));
  }
  const std::string word = folded(unquoted(sides[1]));
  if (target == "outputs" && (word == "fp32" || word == "lowered")) {
    fp32_outputs_ = word == "fp32";
    return;
  }
  const Recipe recipe = word == "fp8"    ? Recipe::fp8
                        : word == "bf16" ? Recipe::bf16
                                         : Recipe::automatic;
  const std::optional<Rule> rule = recipe == Recipe::automatic ? rule_named(word) : Rule::lower;
  if (!rule) {
    const std::array<std::string, 6> valid{"lower", "fp32", "promote", "keep", "fp8", "bf16"};
    throw std::invalid_argument(
        fmt::format("{}: unknown rule {}. The nearest is {}. Valid rules: {}", place,
                    json_string(trimmed(sides[1]).substr(0, kLongestQuote)), nearest(word, valid),
                    fmt::join(valid, ", ")));
  }
  const GivenRule given{.target = std::string(unquoted(sides[0])), .rule = *rule, .recipe = recipe};
  asks_for_fp8_ = asks_for_fp8_ || recipe == Recipe::fp8;
  if (std::optional<ModuleRule> for_modules = ModuleRule::parse(given, place)) {
    by_module_.push_back(std::move(*for_modules));
  } else if (std::optional<LineRule> for_lines = LineRule::parse(given, place)) {
    by_line_.push_back(std::move(*for_lines));
  } else {
    const std::vector<std::string_view> with_fp8 = split(kFp8Operators, ' ');
    if (recipe == Recipe::fp8 &&
        std::ranges::count(with_fp8, id.name.substr(0, id.name.find('.'))) == 0) {
      throw std::invalid_argument(fmt::format(
          "{}: {} cannot run in FP8. Give that rule to a module, a line, or one of {}", place,
          json_string(given.target.substr(0, kLongestQuote)), fmt::join(with_fp8, ", ")));
    }
    // Any name loads after `at::` or in quotes, as in another library's namespace.
    const bool must_exist =
        id.space == "aten" && OperatorId::parse(folded(sides[0]), "").space == "aten";
    entries_.push_back(
        {given, std::string(id.space), std::string(id.name), std::move(place), must_exist});
  }
}

const LineRule* UserRules::find(std::string_view path, c10::function_ref<int()> line) const {
  const LineRule* best = nullptr;
  for (const LineRule& each : by_line_) {
    if (!each.covers_file(path) || line() < each.first || line() > each.last) continue;
    if (best == nullptr || !each.is_wider_than(*best)) best = &each;
  }
  return best;
}

std::optional<Rule> UserRules::find(const OperatorId& id) const {
  const GivenRule* const found = given_for(id);
  return found != nullptr ? std::optional(found->rule) : std::nullopt;
}

Recipe UserRules::recipe_for(const OperatorId& id) const {
  const GivenRule* const found = given_for(id);
  return found != nullptr ? found->recipe : Recipe::automatic;
}

const GivenRule* UserRules::given_for(const OperatorId& id) const {
  if (entries_.empty()) return nullptr;
  const std::string space = folded(id.space);
  for (const std::string& name : names_of(id)) {
    const auto found = std::find_if(entries_.rbegin(), entries_.rend(), [&](const Entry& entry) {
      return entry.space == space && entry.name == name;
    });
    if (found != entries_.rend()) return &*found;
  }
  return nullptr;
}

void UserRules::note_call(const OperatorId& id) const {
  for (const Entry& entry : entries_) {
    if (entry.space == folded(id.space) && std::ranges::count(names_of(id), entry.name) > 0)
      entry.note_call();
  }
}

std::vector<std::string> UserRules::unused() const {
  std::vector<std::string> targets;
  const auto gather = [&](const auto& rules) {
    for (const GivenRule& rule : rules) {
      if (rule.is_unused()) targets.push_back(rule.target);
    }
  };
  gather(entries_);
  gather(by_module_);
  gather(by_line_);
  return targets;
}

std::string UserRules::describe() const {
  std::string text;
  for (const Entry& entry : entries_)
    text += fmt::format("{}::{}={},", entry.space, entry.name, entry.word());
  return text;
}

void UserRules::check_aten_names(std::span<const std::string> names) const {
  std::vector<std::string> known(names.size());
  std::transform(names.begin(), names.end(), known.begin(), folded);
  std::sort(known.begin(), known.end());
  for (const Entry& entry : entries_) {
    if (!entry.must_exist || std::binary_search(known.begin(), known.end(), entry.name)) {
      continue;
    }
    const std::string hint = entry.name.starts_with("nn.")
                                 ? fmt::format(". For a module's class, write class:{}={}",
                                               printable(entry.target), entry.word())
                                 : spelling_hint(entry.name, known);
    throw std::invalid_argument(fmt::format("{}: unknown operator {}{}", entry.place,
                                            json_string(entry.name.substr(0, kLongestQuote)),
                                            hint));
  }
}

}  // namespace dropcast
