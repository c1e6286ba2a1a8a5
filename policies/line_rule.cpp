#include "policies/line_rule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <stdexcept>

#include "policies/text.h"

namespace dropcast {
namespace {

std::optional<int> line_number(std::string_view text) {
  int number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc() && end == last && number > 0 ? std::optional(number) : std::nullopt;
}

bool is_same_letter(unsigned char wanted, unsigned char found) {
  return wanted == '?' || std::tolower(wanted) == std::tolower(found);
}

}  // namespace

std::optional<LineRule> LineRule::parse(std::string_view target, Rule rule,
                                        std::string_view place) {
  LineRule result{.as_given = std::string(trimmed(target)), .file = {}, .rule = rule};
  const size_t colon = target.rfind(':');
  const bool has_lines = colon != std::string_view::npos && colon > 0 && target[colon - 1] != ':' &&
                         !folded(target).ends_with(".py");
  const std::string_view file = trimmed(has_lines ? target.substr(0, colon) : target);
  const std::string lines = has_lines ? folded(target.substr(colon + 1)) : "";
  // Notebooks and `python -c` have files with other names.
  if (!folded(file).ends_with(".py") &&
      (lines.empty() || std::isdigit(static_cast<unsigned char>(lines[0])) == 0)) {
    return std::nullopt;
  }
  if (has_lines) {
    const std::vector<std::string_view> ends = split(lines, '-');
    result.first = line_number(ends.front()).value_or(0);
    result.last = line_number(ends.back()).value_or(0);
    if (ends.size() > 2 || result.first == 0 || result.last < result.first || file.empty()) {
      throw std::invalid_argument(
          fmt::format("{}: {} names no lines. Write them as model.py:120 or model.py:120-140",
                      place, json_string(result.as_given.substr(0, kLongestQuote))));
    }
  }
  result.file = std::filesystem::path(file).lexically_normal();
  while (result.file.starts_with("../")) result.file.erase(0, 3);
  return result;
}

bool LineRule::covers_file(std::string_view path) const {
  if (path.size() < file.size()) return false;
  const size_t start = path.size() - file.size();
  return (start == 0 || path[start - 1] == '/') &&
         std::equal(file.begin(), file.end(), path.begin() + start, is_same_letter);
}

std::string path_in_a_rule(std::string_view path) {
  std::string result = printable(path);
  std::replace_if(
      result.begin(), result.end(),
      [](char letter) { return std::string_view("#,='").find(letter) != std::string_view::npos; },
      '?');
  if (result.starts_with('@') || result.starts_with('-') || result.starts_with(' '))
    result[0] = '?';
  return result;
}

}  // namespace dropcast
