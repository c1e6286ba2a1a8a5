// String helpers for parsing settings and for writing messages.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace dropcast {

// The most bytes of the user's text that a message repeats.
constexpr size_t kLongestQuote = 80;

std::string_view trimmed(std::string_view text);

// Without white space or quotation marks at either end.
std::string_view unquoted(std::string_view text);

// Lower case with no white space: the form in which settings are compared.
std::string folded(std::string_view text);

// Empty pieces are kept, so that positions can serve as line numbers.
std::vector<std::string_view> split(std::string_view text, char separator);

// The candidate that is the fewest edits away from `word`; empty if there are no candidates.
std::string nearest(std::string_view word, std::span<const std::string> candidates);

// With `?` for each control character, and each byte that is not UTF-8.
std::string printable(std::string_view text);

// In quotes and escaped as in JSON, for repeating the user's text in a message.
std::string json_string(std::string_view text);

}  // namespace dropcast
