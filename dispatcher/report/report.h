// What dropcast has done in this process, as the JSON that docs/insight.md describes.
#pragma once

#include <cstdint>

#include "policies/json.h"

namespace dropcast {

// How the report names the job's files.
enum class Paths : uint8_t { whole, short_for_a_terminal };

Json current_report(Paths paths = Paths::whole);

}  // namespace dropcast
