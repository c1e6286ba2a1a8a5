#include "kernels/runtime/disk_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <sstream>
#include <tuple>
#include <vector>

#include "support/replace_file.h"

namespace dropcast::runtime {
namespace {

namespace fs = std::filesystem;

// An entry is the digest of the rest, the key, and the contents.
constexpr size_t kDigestLength = 16;
constexpr std::string_view kEntryPrefix = "kernel-";

std::string digest_of(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

// The key and the contents. Nothing if the file is missing, damaged, or was never an entry.
std::optional<std::string> read_entry(const fs::path& path) {
  const std::string entry =
      (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  std::string rest = entry.substr(std::min(kDigestLength, entry.size()));
  if (!entry.starts_with(digest_of(rest))) return std::nullopt;
  return rest;
}

bool has_entrys_name(std::string_view name) {
  return name.starts_with(kEntryPrefix) && name.size() == kEntryPrefix.size() + kDigestLength &&
         name.find_first_not_of("0123456789abcdef", kEntryPrefix.size()) == std::string_view::npos;
}

std::string system_error_text() {
  return std::generic_category().message(errno);
}

}  // namespace

DiskCache::DiskCache(fs::path folder, uintmax_t byte_limit)
    : folder_(std::move(folder)), byte_limit_(byte_limit) {
  std::error_code ignored;
  fs::create_directories(folder_.parent_path(), ignored);
  struct stat status {};
  if (folder_.empty()) {
    problem_ = "neither XDG_CACHE_HOME nor HOME is set";
  } else if ((mkdir(folder_.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
             stat(folder_.c_str(), &status) != 0) {
    problem_ = "it cannot be made: " + system_error_text();
  } else if (!S_ISDIR(status.st_mode)) {
    problem_ = "it is not a folder";
  } else if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    problem_ = "other users can write to it";
  } else {
    is_trusted_ = true;
    if (access(folder_.c_str(), W_OK) != 0) problem_ = "it is read-only";
  }
}

fs::path DiskCache::usual_folder() {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  if (const fs::path root = variable("XDG_CACHE_HOME"); root.is_absolute()) {
    return root / "dropcast/kernels";
  }
  const fs::path home = variable("HOME");
  return home.is_absolute() ? home / ".cache/dropcast/kernels" : fs::path();
}

fs::path DiskCache::path_of(std::string_view key) const {
  return folder_ / (std::string(kEntryPrefix) + digest_of(key));
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!is_trusted_) return std::nullopt;
  const fs::path path = path_of(key);
  const std::optional<std::string> entry = read_entry(path);
  if (!entry || !entry->starts_with(key)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return entry->substr(key.size());
}

void DiskCache::put(std::string_view key, std::string_view contents) {
  if (!problem_.empty()) return;
  std::string entry = std::string(key).append(contents);
  entry.insert(0, digest_of(entry));
  if (!replace_file(path_of(key), entry, S_IRUSR | S_IWUSR)) {
    problem_ = "a write failed: " + system_error_text();
  }
  entry.size() > room_ ? trim() : void(room_ -= entry.size());
}

void DiskCache::trim() {
  // libtorch exports half of another release's directory_iterator, and mixing the two crashes.
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder_.c_str()), closedir);
  if (!listing) return;
  std::vector<std::tuple<time_t, uintmax_t, std::string>> entries;
  while (const dirent* const each = readdir(listing.get())) {
    struct stat status {};
    if (has_entrys_name(each->d_name) &&
        fstatat(dirfd(listing.get()), each->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode)) {
      entries.emplace_back(status.st_mtime, status.st_size, each->d_name);
    }
  }
  std::ranges::sort(entries, std::greater<>());
  // Other processes write too, so each takes only a part of what is spare.
  room_ = byte_limit_ / 16;
  uintmax_t total = 0;
  for (const auto& [time, size, name] : entries) {
    total += size;
    // The folder may be one of the user's, so only what proves to be an entry is deleted.
    if (total > byte_limit_ / 2 && read_entry(folder_ / name)) unlink((folder_ / name).c_str());
  }
}

}  // namespace dropcast::runtime
