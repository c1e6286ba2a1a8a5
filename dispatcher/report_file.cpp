#include "dispatcher/report_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "dispatcher/settings.h"
#include "policies/text.h"

namespace dropcast {
namespace {

namespace fs = std::filesystem;

// /dev/stdout, a pipe or a link must be written through, not replaced.
bool is_replaceable(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::symlink_status(path, ignored);
  return !fs::exists(status) || fs::is_regular_file(status);
}

std::string cannot_write(const fs::path& path, int error) {
  return fmt::format("DROPCAST_REPORT: cannot write {}: {}", json_string(path.string()),
                     std::generic_category().message(error));
}

}  // namespace

ReportFile::ReportFile(const std::string& pattern)
    : start_folder_(fs::current_path()), pattern_(pattern), written_before_start_(last_written()) {
  const fs::path file = path();
  std::error_code ignored;
  errno = EISDIR;
  if (fs::is_directory(file, ignored) ||
      access((is_replaceable(file) ? file.parent_path() : file).c_str(), W_OK) != 0) {
    throw std::invalid_argument(cannot_write(file, errno) +
                                ". Name a file in a folder that exists, or 1 for a table");
  }
}

fs::path ReportFile::path() const {
  std::string name = pattern_;
  for (size_t at = name.find("%p"); at != std::string::npos; at = name.find("%p", at)) {
    name.replace(at, 2, std::to_string(getpid()));
  }
  return start_folder_ / name;
}

fs::file_time_type ReportFile::last_written() const {
  std::error_code missing;
  return fs::last_write_time(path(), missing);
}

void ReportFile::write(std::string_view json, bool idle) const {
  const fs::path file = path();
  const bool replace = is_replaceable(file);
  if (idle && replace && last_written() != written_before_start_) return;
  const fs::path draft =
      replace ? fs::path(fmt::format("{}.{}.tmp", file.string(), getpid())) : file;
  std::ofstream stream(draft);
  stream << json << '\n';
  stream.close();
  if (stream.fail() || (replace && std::rename(draft.c_str(), file.c_str()) != 0)) {
    tell_user(fmt::format("{}. The report is: {}", cannot_write(file, errno), json));
    if (replace) unlink(draft.c_str());
  }
}

}  // namespace dropcast
