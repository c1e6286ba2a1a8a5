#include "dispatcher/report/report_file.h"

#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include "dispatcher/report/output/user_files.h"
#include "dispatcher/state/options.h"
#include "policies/text.h"

namespace dropcast {
namespace {

namespace fs = std::filesystem;

std::string cannot_write(const fs::path& path, int error) {
  return fmt::format("DROPCAST_REPORT: cannot write {}: {}", json_string(path.string()),
                     std::generic_category().message(error));
}

// Why no report may be written there. Empty if one may.
std::string objection_to(const fs::path& path) {
  if (const int error = output::write_error_for(path)) return cannot_write(path, error);
  if (output::may_put_report_at(path)) return {};
  return fmt::format("DROPCAST_REPORT: {} is not a report, so it is left as it is",
                     json_string(path.string()));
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
  if (!has_pid && !has_rank && rank != 0 && !output::is_stream(file)) {
    file.replace_filename(
        fmt::format("{}.rank{}{}", file.stem().string(), rank, file.extension().string()));
  }
  return output::behind_links(file);
}

fs::file_time_type ReportFile::last_written() const {
  std::error_code missing;
  return fs::last_write_time(path(), missing);
}

void ReportFile::write(std::string_view json, bool idle) const {
  const fs::path file = path();
  if (idle && !output::is_stream(file) && last_written() != written_before_start_) return;
  // The job may have put a file of its own there since it started.
  std::string failure = objection_to(file);
  if (failure.empty()) {
    const int error = output::write_file(file, std::string(json) + '\n');
    if (error != 0) failure = cannot_write(file, error);
  }
  if (!failure.empty()) tell_user(fmt::format("{}. The report is: {}", failure, json));
}

}  // namespace dropcast
