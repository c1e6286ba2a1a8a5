// Facts about the library, as JSON, for `dropcast doctor`, the Python API and the tests.
#pragma once

#include <string>
#include <string_view>

namespace dropcast {

// Throws std::invalid_argument on an unknown topic.
std::string answer_query(std::string_view topic);

}  // namespace dropcast
