// The report and the check's findings, for a terminal.
#pragma once

#include <string>

#include "dispatcher/report/report.h"

namespace dropcast {

std::string table_of(const Report& report);
std::string text_of(const check::Findings& findings);

}  // namespace dropcast
