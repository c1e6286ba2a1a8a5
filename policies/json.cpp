#include "policies/json.h"

#include "policies/text.h"

namespace dropcast {

// Readers of released reports may look for `"name": value` in one line. The library writes that
// space only together with line breaks, of which none is inside a string.
std::string json_text(const Json& value) {
  const std::string lines = value.dump(0, ' ', false, Json::error_handler_t::replace);
  std::string text;
  for (const std::string_view line : split(lines, '\n')) {
    text.append(line).append(line.ends_with(',') ? " " : "");
  }
  return text;
}

}  // namespace dropcast
