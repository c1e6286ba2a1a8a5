// JSON, as the report and the queries write it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace dropcast {

using Json = nlohmann::ordered_json;

// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& value);

}  // namespace dropcast
