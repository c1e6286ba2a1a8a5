#include "policies/text.h"

#include <algorithm>
#include <limits>
#include <locale>
#include <numeric>

#include "policies/json.h"

namespace dropcast {
namespace {

// Removes the first letter of UTF-8 text, and returns it. A byte that is not UTF-8 has the code 0.
Letter take_letter(std::string_view& text) {
  using Utf8 = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  static const Utf8& utf8 = std::use_facet<Utf8>(std::locale::classic());
  std::mbstate_t state{};
  const auto* const first = reinterpret_cast<const char8_t*>(text.data());
  const char8_t* next = first;
  char32_t code = 0;
  char32_t* end = nullptr;
  utf8.in(state, first, first + text.size(), next, &code, &code + 1, end);
  const bool is_valid = next != first && (code < 0xD800 || code > 0xDFFF);
  const Letter letter{text.substr(0, is_valid ? next - first : 1), is_valid ? code : 0};
  text.remove_prefix(letter.bytes.size());
  return letter;
}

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

bool Letter::is_space() const {
  constexpr std::u32string_view kOthers =
      U" \t\r\n\v\f\x85\xA0\u1680\u2028\u2029\u202F\u205F\u3000";
  return (code >= 0x2000 && code <= 0x200A) || kOthers.find(code) != std::u32string_view::npos;
}

bool Letter::is_blank() const {
  constexpr std::u32string_view kWithNoWidth = U"\u200B\u200E\u200F\u2060\uFEFF";
  return is_space() || kWithNoWidth.find(code) != std::u32string_view::npos;
}

std::vector<Letter> letters_of(std::string_view text) {
  std::vector<Letter> letters;
  while (!text.empty()) letters.push_back(take_letter(text));
  return letters;
}

std::string_view trimmed(std::string_view text) {
  const std::vector<Letter> letters = letters_of(text);
  const auto first = std::ranges::find_if_not(letters, &Letter::is_blank);
  if (first == letters.end()) return {};
  const auto last = std::ranges::find_if_not(letters.rbegin(), letters.rend(), &Letter::is_blank);
  return {first->bytes.begin(), last->bytes.end()};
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
  for (const Letter& letter : letters_of(text)) {
    if (letter.code >= 'A' && letter.code <= 'Z') {
      result += static_cast<char>(letter.code - 'A' + 'a');
    } else if (!letter.is_blank()) {
      result += letter.bytes;
    }
  }
  return result;
}

std::string with_plain_spaces(std::string_view text) {
  std::string result;
  for (const Letter& letter : letters_of(text)) {
    result += letter.is_space() ? " " : letter.is_blank() ? "" : letter.bytes;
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

std::string spelling_hint(std::string_view name, std::span<const std::string> valid_names) {
  const std::string best = nearest(name, valid_names);
  const size_t letters = name.size() - (name.rfind(':') + 1);  // but for its namespace
  const bool is_close = edit_distance(name, best) <= std::max<size_t>(2, letters / 3) ||
                        (letters > 2 && best.starts_with(name));
  return is_close ? ". The nearest valid name is " + best : "";
}

std::string printable(std::string_view text) {
  std::string result;
  for (const Letter& letter : letters_of(text)) result += letter.is_control() ? "?" : letter.bytes;
  return result;
}

std::string json_string(std::string_view text) {
  return json_text(text);
}

}  // namespace dropcast
