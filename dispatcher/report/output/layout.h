// Lays a report's JSON out for a terminal: a job's own at its exit, and stored or merged ones for
// `dropcast report`.
#pragma once

#include <string>

#include "policies/json.h"

namespace dropcast::output {

// All but the check. Throws if a part has another type than it has in a report.
std::string table_of(const Json& report);

}  // namespace dropcast::output
