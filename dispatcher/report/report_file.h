// The file that DROPCAST_REPORT names.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dropcast {

// This process's rank in a distributed job, as its launcher gave it; 0 if there is none.
int process_rank();

class ReportFile {
 public:
  // `%p` in the path stands for the pid, and `%r` for the rank. Throws std::invalid_argument if the
  // file cannot be written or holds something else, so that the user learns it before the job.
  explicit ReportFile(const std::string& pattern);

  // An idle process, such as a launcher, leaves a report that its workers wrote in place.
  void write(std::string_view json, bool idle) const;

 private:
  std::filesystem::path path() const;
  std::filesystem::file_time_type last_written() const;

  std::filesystem::path start_folder_;  // the job may change directory
  std::string pattern_;
  std::filesystem::file_time_type written_before_start_;
};

}  // namespace dropcast
