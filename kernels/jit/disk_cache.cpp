#include "kernels/jit/disk_cache.h"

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

namespace dropcast::jit {
namespace {

namespace fs = std::filesystem;

// An entry is the digest of the rest, the key, and the contents.
constexpr size_t kDigestLength = 16;
constexpr std::string_view kEntryPrefix = "kernel-";

std::string digest_of(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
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
  const std::string entry =
      (std::ostringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
  const std::string_view rest =
      std::string_view(entry).substr(std::min(kDigestLength, entry.size()));
  if (!entry.starts_with(digest_of(rest)) || !rest.starts_with(key)) return std::nullopt;
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return std::string(rest.substr(key.size()));
}

void DiskCache::put(std::string_view key, std::string_view contents) {
  if (!problem_.empty()) return;
  std::string entry = std::string(key).append(contents);
  entry.insert(0, digest_of(entry));
  // Under another name until it is whole.
  std::string draft = path_of(key).string() + ".XXXXXX";
  const int file = mkstemp(draft.data());
  const bool is_whole = file >= 0 && ::write(file, entry.data(), entry.size()) == std::ssize(entry);
  const bool is_closed = file >= 0 && close(file) == 0;
  if (!is_whole || !is_closed || rename(draft.c_str(), path_of(key).c_str()) != 0) {
    problem_ = "a write failed: " + system_error_text();
    unlink(draft.c_str());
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
    if (std::string_view(each->d_name).starts_with(kEntryPrefix) &&
        fstatat(dirfd(listing.get()), each->d_name, &status, 0) == 0) {
      entries.emplace_back(status.st_mtime, status.st_size, each->d_name);
    }
  }
  std::ranges::sort(entries, std::greater<>());
  // Other processes write too, so each takes only a part of what is spare.
  room_ = byte_limit_ / 16;
  uintmax_t total = 0;
  for (const auto& [time, size, name] : entries) {
    total += size;
    if (total > byte_limit_ / 2) unlinkat(dirfd(listing.get()), name.c_str(), 0);
  }
}

}  // namespace dropcast::jit
