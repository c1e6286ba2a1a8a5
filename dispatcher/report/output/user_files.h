// Writes the files that dropcast leaves for the user, such as reports and rules. Each path must be
// absolute, and may be a link.
#pragma once

#include <filesystem>
#include <string_view>

namespace dropcast::output {

// Stops at a stream. The last link may lead to a file that is yet to be made.
std::filesystem::path behind_links(std::filesystem::path path);

// A pipe, a terminal or an open descriptor such as /dev/stdout. The last may lead to the job's log,
// so these are only ever added to.
bool is_stream(const std::filesystem::path& path);

// The errno that `write_file` would meet, as far as that is known in advance, or else 0.
int write_error_for(const std::filesystem::path& path);

// Whether writing a report there would destroy nothing but an earlier one.
bool may_put_report_at(const std::filesystem::path& path);

// A file is replaced in one step and keeps its mode. A stream is added to. Returns errno, or 0.
int write_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace dropcast::output
