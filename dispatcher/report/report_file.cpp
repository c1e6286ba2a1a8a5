#include "dispatcher/report/report_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <system_error>

#include "dispatcher/state/options.h"
#include "policies/json.h"
#include "policies/text.h"
#include "support/replace_file.h"

namespace dropcast {
namespace {

namespace fs = std::filesystem;

// A pipe, a terminal or an open descriptor such as /dev/stdout. The last may lead to the job's log,
// so these are only ever added to.
bool is_stream(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(path.parent_path(), ignored);
  return fs::is_other(path, ignored) || folder.native().starts_with("/proc/");
}

// Stops at a stream. The last link may lead to a file that is yet to be made.
fs::path behind_links(fs::path path) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::error_code error;
  for (int i = 0; i < kMostLinks && !is_stream(path) && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

bool is_report_or_empty(const fs::path& path) {
  std::error_code ignored;
  if (!fs::exists(path, ignored) || fs::file_size(path, ignored) == 0) return true;
  const Json report = Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
  return report.contains("format") && report.contains("lowered_calls");
}

std::string cannot_write(const fs::path& path, int error) {
  return fmt::format("DROPCAST_REPORT: cannot write {}: {}", json_string(path.string()),
                     std::generic_category().message(error));
}

// Why no report may be written there. Empty if one may.
std::string objection_to(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return cannot_write(path, EISDIR);
  if ((fs::exists(path, ignored) && access(path.c_str(), W_OK) != 0) ||
      (!is_stream(path) && access(path.parent_path().c_str(), W_OK) != 0)) {
    return cannot_write(path, errno);
  }
  if (is_stream(path) || is_report_or_empty(path)) return {};
  return fmt::format("DROPCAST_REPORT: {} is not a report, so it is left as it is",
                     json_string(path.string()));
}

bool write_to(const fs::path& path, const std::string& text) {
  if (!is_stream(path)) return replace_file(path, text, DEFFILEMODE);
  return (std::ofstream(path, std::ios::app) << text).flush().good();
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
  if (const std::string objection = objection_to(path()); !objection.empty()) {
    throw std::invalid_argument(objection +
                                ". Name a new file in a folder that exists, or 1 for a table");
  }
}

fs::path ReportFile::path() const {
  std::string name = pattern_;
  const int rank = process_rank();
  const bool has_pid = fill_in(name, "%p", getpid());
  const bool has_rank = fill_in(name, "%r", rank);
  fs::path file = start_folder_ / name;
  if (!has_pid && !has_rank && rank != 0 && !is_stream(behind_links(file))) {
    file.replace_filename(
        fmt::format("{}.rank{}{}", file.stem().string(), rank, file.extension().string()));
  }
  return behind_links(file);
}

fs::file_time_type ReportFile::last_written() const {
  std::error_code missing;
  return fs::last_write_time(path(), missing);
}

void ReportFile::write(std::string_view json, bool idle) const {
  const fs::path file = path();
  if (idle && !is_stream(file) && last_written() != written_before_start_) return;
  // The job may have put a file of its own there since it started.
  std::string failure = objection_to(file);
  if (failure.empty() && !write_to(file, std::string(json) + '\n')) {
    failure = cannot_write(file, errno);
  }
  if (!failure.empty()) tell_user(fmt::format("{}. The report is: {}", failure, json));
}

}  // namespace dropcast
