// String helpers for parsing settings and for writing messages.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dropcast {

// The most bytes of the user's text that a message repeats.
constexpr size_t kLongestQuote = 80;

struct Letter {
  // In Unicode's sense. Text that was pasted from a browser has no-break spaces, for one.
  bool is_space() const;
  // A space, or a mark that has no width.
  bool is_blank() const;
  bool is_control() const { return code < ' ' || code == 0x7F; }

  std::string_view bytes;
  char32_t code;  // 0 for a byte that is not UTF-8
};
std::vector<Letter> letters_of(std::string_view text);

// Without blanks at either end.
std::string_view trimmed(std::string_view text);

// Without blanks or quotation marks at either end.
std::string_view unquoted(std::string_view text);

// Lower case with no blanks: the form in which settings are compared.
std::string folded(std::string_view text);

// As it looks: each space is an ordinary one, and marks with no width are gone.
std::string with_plain_spaces(std::string_view text);

// Empty pieces are kept, so that positions can serve as line numbers.
std::vector<std::string_view> split(std::string_view text, char separator);

// The candidate that is the fewest edits away from `word`; empty if there are no candidates.
std::string nearest(std::string_view word, std::span<const std::string> candidates);

// ". The nearest valid name is ...", or nothing if that one is too far off to be a slip in typing.
std::string spelling_hint(std::string_view name, std::span<const std::string> valid_names);

// With `?` for each control character, and each byte that is not UTF-8.
std::string printable(std::string_view text);

// In quotes and escaped as in JSON, for repeating the user's text in a message.
std::string json_string(std::string_view text);

}  // namespace dropcast
