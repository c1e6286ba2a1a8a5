#include "dispatcher/report/output/user_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "policies/json.h"
#include "support/replace_file.h"

namespace dropcast::output {
namespace {

namespace fs = std::filesystem;

bool names_a_stream(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(path.parent_path(), ignored);
  return fs::is_other(path, ignored) || folder.native().starts_with("/proc/");
}

}  // namespace

fs::path behind_links(fs::path path) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::error_code error;
  for (int i = 0; i < kMostLinks && !names_a_stream(path) && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

bool is_stream(const fs::path& path) {
  return names_a_stream(behind_links(path));
}

int write_error_for(const fs::path& path) {
  const fs::path file = behind_links(path);
  std::error_code ignored;
  if (fs::is_directory(file, ignored)) return EISDIR;
  if (fs::exists(file, ignored) && access(file.c_str(), W_OK) != 0) return errno;
  if (names_a_stream(file)) return 0;
  // The draft is made beside the file. The dot makes this fail if that folder is itself a file.
  return access((file.parent_path() / ".").c_str(), W_OK) == 0 ? 0 : errno;
}

bool may_put_report_at(const fs::path& path) {
  std::error_code ignored;
  if (is_stream(path) || !fs::exists(path, ignored)) return true;
  if (!fs::is_regular_file(path, ignored)) return false;
  if (fs::file_size(path, ignored) == 0) return true;
  // The parser stops at the first byte that is not JSON, so a checkpoint is not read to its end.
  const Json report = Json::parse(std::ifstream(path), nullptr, /*allow_exceptions=*/false);
  return report.contains("format") && report.contains("lowered_calls");
}

int write_file(const fs::path& path, std::string_view contents) {
  const fs::path file = behind_links(path);
  errno = EIO;  // a stream that fails need not set it
  const bool is_written = names_a_stream(file)
                              ? (std::ofstream(file, std::ios::app) << contents).flush().good()
                              : replace_file(file, contents, DEFFILEMODE);
  return is_written ? 0 : errno;
}

}  // namespace dropcast::output
