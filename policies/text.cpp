#include "policies/text.h"

#include <algorithm>
#include <limits>
#include <locale>
#include <numeric>

#include "policies/json.h"

namespace dropcast {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpaces) - first + 1);
}

std::string_view unquoted(std::string_view text) {
  // The curly ones come with text that was pasted from a document.
  for (const std::string_view mark : {"\"", "'", "`", "“", "”", "‘", "’"}) {
    text = trimmed(text);
    if (text.starts_with(mark)) text.remove_prefix(mark.size());
    if (text.ends_with(mark)) text.remove_suffix(mark.size());
  }
  return trimmed(text);
}

std::string folded(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (kSpaces.find(letter) != std::string_view::npos) continue;
    result += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string nearest(std::string_view word, std::span<const std::string> candidates) {
  constexpr size_t kLongestName = 100;  // keeps the search quick when the input is not a name
  std::string best;
  size_t fewest = std::numeric_limits<size_t>::max();
  for (const std::string& candidate : candidates) {
    const size_t edits = edit_distance(word.substr(0, kLongestName), candidate);
    if (edits < fewest) {
      fewest = edits;
      best = candidate;
    }
  }
  return best;
}

std::string printable(std::string_view text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  const Utf8& utf8 = std::use_facet<Utf8>(std::locale::classic());
  std::string result;
  while (!text.empty()) {
    std::mbstate_t state{};
    const auto* const first = reinterpret_cast<const char8_t*>(text.data());
    const char8_t* next = first;
    char32_t letter = 0;
    char32_t* end = nullptr;
    utf8.in(state, first, first + text.size(), next, &letter, &letter + 1, end);
    const bool is_surrogate = letter >= 0xD800 && letter <= 0xDFFF;
    const bool is_shown = letter >= ' ' && letter != 0x7F && !is_surrogate;
    result += is_shown ? text.substr(0, next - first) : "?";
    text.remove_prefix(is_shown ? next - first : 1);
  }
  return result;
}

std::string json_string(std::string_view text) {
  return json_text(text);
}

}  // namespace dropcast
