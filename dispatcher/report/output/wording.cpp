#include "dispatcher/report/output/wording.h"

#include <fmt/format.h>

#include <stdexcept>

#include "policies/text.h"

namespace dropcast::output {
namespace {

// Terminals also obey Unicode's second range of control characters.
bool steers_a_terminal(const Letter& letter) {
  return letter.is_control() || (letter.code >= 0x80 && letter.code <= 0x9F);
}

template <typename Value>
Value value_in(const Json& object, const char* key) {
  const Json& part = part_of(object, key);
  return part.is_null() ? Value() : part.get<Value>();
}

}  // namespace

std::string paragraph_of(const Lines& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\n  ";
    for (const Letter& letter : letters_of(line)) {
      text += steers_a_terminal(letter) ? "?" : letter.bytes;
    }
  }
  return text;
}

const Json& part_of(const Json& object, const char* key) {
  // It is never destroyed, because the report is laid out while statics are.
  static const Json& none = *new Json;
  if (!object.is_object() && !object.is_null()) {
    throw std::invalid_argument(fmt::format("there is no object that could hold {}", key));
  }
  return object.contains(key) ? object[key] : none;
}

double number_in(const Json& object, const char* key) {
  return value_in<double>(object, key);
}

int64_t count_in(const Json& object, const char* key) {
  return value_in<int64_t>(object, key);
}

bool flag_in(const Json& object, const char* key) {
  return value_in<bool>(object, key);
}

std::string text_in(const Json& object, const char* key) {
  return value_in<std::string>(object, key);
}

std::string place_of(const Json& site) {
  const std::string file = text_in(site, "file");
  const std::string module = text_in(site, "module");
  return (file.empty() ? "(no Python line)" : fmt::format("{}:{}", file, count_in(site, "line"))) +
         (module.empty() ? "" : " in " + module);
}

std::string call_at(const Json& site) {
  return fmt::format("{} at {}", text_in(site, "operator"), place_of(site));
}

}  // namespace dropcast::output
