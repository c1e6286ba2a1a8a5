#include "policies/settings/line_rule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <stdexcept>

#include "policies/text.h"

namespace dropcast {
namespace {

std::optional<int> positive_number(std::string_view text) {
  int number = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, number);
  return error == std::errc() && end == last && number > 0 ? std::optional(number) : std::nullopt;
}

bool is_same_letter(unsigned char wanted, unsigned char found) {
  return wanted == '?' || std::tolower(wanted) == std::tolower(found);
}

std::string normal(std::string_view path) {
  std::string result = std::filesystem::path(path).lexically_normal();
  while (result.starts_with("../")) result.erase(0, 3);
  return result;
}

bool ends_in_parts(std::string_view path, std::string_view parts) {
  if (path.size() < parts.size()) return false;
  const size_t start = path.size() - parts.size();
  return (start == 0 || path[start - 1] == '/') &&
         std::equal(parts.begin(), parts.end(), path.begin() + start, is_same_letter);
}

bool is_covered(std::string_view path, std::string_view parts) {
  if (!parts.ends_with('/')) return ends_in_parts(path, parts);
  for (size_t end = path.find('/'); end != std::string_view::npos; end = path.find('/', end + 1)) {
    if (ends_in_parts(path.substr(0, end + 1), parts)) return true;
  }
  return false;
}

// Editors turn the hyphen of `10-20` into a dash.
std::string with_hyphens(std::string_view text) {
  std::string result;
  for (const Letter& letter : letters_of(text)) {
    result += letter.code >= U'\u2010' && letter.code <= U'\u2015' ? "-" : letter.bytes;
  }
  return result;
}

}  // namespace

std::optional<LineRule> LineRule::parse(const GivenRule& given, std::string_view place) {
  const std::string_view target = given.target;
  LineRule result{given, {}, {}};
  if (target.ends_with('/')) {
    result.file = normal(target);
    result.file_as_it_looks = with_plain_spaces(result.file);
    if (result.is_for_folder() && result.file != "/") return result;
    throw std::invalid_argument(fmt::format("{}: {} names no folder. Write its name, as gpytorch/",
                                            place, json_string(target.substr(0, kLongestQuote))));
  }
  const size_t colon = target.rfind(':');
  const bool has_lines = colon != std::string_view::npos && colon > 0 && target[colon - 1] != ':' &&
                         !folded(target).ends_with(".py");
  const std::string_view file = unquoted(has_lines ? target.substr(0, colon) : target);
  const std::string lines = has_lines ? with_hyphens(folded(target.substr(colon + 1))) : "";
  // Notebooks and `python -c` have files with other names.
  if (!folded(file).ends_with(".py") &&
      (lines.empty() || std::isdigit(static_cast<unsigned char>(lines[0])) == 0)) {
    return std::nullopt;
  }
  if (has_lines) {
    const std::vector<std::string_view> ends = split(lines, '-');
    result.first = positive_number(ends.front()).value_or(0);
    result.last = positive_number(ends.back()).value_or(0);
    if (ends.size() > 2 || result.first == 0 || result.last < result.first || file.empty()) {
      throw std::invalid_argument(
          fmt::format("{}: {} names no lines. Write them as model.py:120 or model.py:120-140",
                      place, json_string(target.substr(0, kLongestQuote))));
    }
  }
  result.file = normal(file);
  result.file_as_it_looks = with_plain_spaces(result.file);
  return result;
}

bool LineRule::covers_file(std::string_view path) const {
  if (const auto cell = lasting_name_of_cell(path); cell && is_covered(*cell, file)) return true;
  return is_covered(path, file) || (file_as_it_looks != file && is_covered(path, file_as_it_looks));
}

bool LineRule::is_wider_than(const LineRule& other) const {
  if (!is_for_folder()) return !other.is_for_folder() && last - first > other.last - other.first;
  return !other.is_for_folder() ||
         std::ranges::count(file, '/') < std::ranges::count(other.file, '/');
}

std::optional<std::string> lasting_name_of_cell(std::string_view path) {
  // A terminal has <ipython-input-COUNT-HASH>, and a kernel has /tmp/ipykernel_PID/HASH.py.
  constexpr std::string_view kInTerminal = "<ipython-input";
  if (path.starts_with(kInTerminal))
    return fmt::format("{}{}", kInTerminal, path.substr(path.rfind('-')));
  constexpr std::string_view kOfKernel = "/ipykernel_";
  const size_t folder = path.rfind(kOfKernel);
  if (folder == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> parts = split(path.substr(folder + kOfKernel.size()), '/');
  if (parts.size() != 2 || !positive_number(parts[0])) return std::nullopt;
  return std::string(parts[1]);
}

std::string path_in_a_rule(std::string_view path) {
  std::string result = printable(path);
  std::replace_if(
      result.begin(), result.end(),
      [](char letter) { return std::string_view("#,='").find(letter) != std::string_view::npos; },
      '?');
  if (result.starts_with('@') || result.starts_with('-')) result[0] = '?';
  const auto marks = static_cast<size_t>(unquoted(result).data() - result.data());
  if (!unquoted(result).empty()) result.replace(0, marks, marks, '?');
  return result;
}

}  // namespace dropcast
