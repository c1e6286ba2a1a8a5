// What the layouts of the report and of the check share.
#pragma once

#include <string>
#include <vector>

#include "policies/json.h"

namespace dropcast::output {

// A heading, and then the lines under it.
using Lines = std::vector<std::string>;

// Indents the lines under the heading. Control characters become `?`, since a file's name must not
// steer the terminal.
std::string paragraph_of(const Lines& lines);

// Null if `object` is null or lacks the key, as the reports of early releases may. A loop over null
// has no turns.
const Json& part_of(const Json& object, const char* key);

// These read a part in the same way, and give 0, false or "" for null.
double number_in(const Json& object, const char* key);
int64_t count_in(const Json& object, const char* key);
bool flag_in(const Json& object, const char* key);
std::string text_in(const Json& object, const char* key);

// As "train.py:24 in encoder".
std::string place_of(const Json& site);
// As "aten::linear at train.py:24 in encoder".
std::string call_at(const Json& site);

}  // namespace dropcast::output
