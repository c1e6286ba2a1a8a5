#include "dispatcher/insight/report_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "dispatcher/state/options.h"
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

bool fill_in(std::string& name, std::string_view placeholder, int value) {
  const bool has_it = name.find(placeholder) != std::string::npos;
  for (size_t at = name.find(placeholder); at != std::string::npos;
       at = name.find(placeholder, at)) {
    name.replace(at, placeholder.size(), std::to_string(value));
  }
  return has_it;
}

}  // namespace

int process_rank() {
  // torchrun's comes first, since Slurm may have started torchrun.
  for (const char* variable : {"RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID", "LOCAL_RANK"}) {
    const char* const value = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    const std::string_view text = value == nullptr ? "" : value;
    int rank = -1;
    std::from_chars(text.data(), text.data() + text.size(), rank);
    if (rank >= 0) return rank;
  }
  return 0;
}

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
  const int rank = process_rank();
  const bool has_pid = fill_in(name, "%p", getpid());
  const bool has_rank = fill_in(name, "%r", rank);
  fs::path file = start_folder_ / name;
  if (has_pid || has_rank || rank == 0 || !is_replaceable(file)) return file;
  return file.replace_filename(
      fmt::format("{}.rank{}{}", file.stem().string(), rank, file.extension().string()));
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
