// Lays out what the check has found, from a report's JSON.
#pragma once

#include <cstdint>
#include <string>

#include "policies/json.h"

namespace dropcast::output {

// Several times what bf16 costs an ordinary layer.
constexpr double kNotableError = 0.02;

enum class Reader : uint8_t { in_shell, in_python };

// Empty if the job ran without the check. It ends with the rule, so that the user can copy that.
// Throws if a part has another type than it has in a report.
std::string check_text_of(const Json& report, Reader reader = Reader::in_shell);

}  // namespace dropcast::output
