#include "support/replace_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

namespace dropcast {

bool replace_file(const std::filesystem::path& path, std::string_view contents, mode_t mode) {
  struct stat former {};
  const bool exists = stat(path.c_str(), &former) == 0;
  const std::filesystem::path draft =
      path.parent_path() / fmt::format(".dropcast-draft-{:x}", std::random_device()());
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                        exists ? S_IRUSR | S_IWUSR : mode);
  if (file < 0) return false;
  if (exists) {
    // Some file systems have neither owners nor modes, so a refusal is no failure.
    [[maybe_unused]] const int refused = fchown(file, former.st_uid, former.st_gid);
    fchmod(file, former.st_mode);
  }
  errno = ENOSPC;  // a short write sets none
  const bool is_whole = ::write(file, contents.data(), contents.size()) == std::ssize(contents);
  if (close(file) == 0 && is_whole && std::rename(draft.c_str(), path.c_str()) == 0) return true;
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return false;
}

}  // namespace dropcast
