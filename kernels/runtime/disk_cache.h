// Compiled kernels on disk, which any number of processes may share. Trouble with the folder costs
// compiles, and is never an error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace dropcast::runtime {

class DiskCache {
 public:
  static constexpr uintmax_t kDefaultLimit = uintmax_t{256} << 20;

  // Makes the folder if need be. Its files are code, so one that others can write to is not used.
  explicit DiskCache(std::filesystem::path folder, uintmax_t byte_limit = kDefaultLimit);

  // dropcast/kernels in the user's cache folder.
  static std::filesystem::path usual_folder();

  const std::filesystem::path& folder() const { return folder_; }
  // Empty if the cache works.
  const std::string& problem() const { return problem_; }

  // Nothing if the entry is missing or damaged.
  std::optional<std::string> find(std::string_view key) const;
  // Over the limit, the entries that were used longest ago go.
  void put(std::string_view key, std::string_view contents);

 private:
  std::filesystem::path path_of(std::string_view key) const;
  void trim();

  std::filesystem::path folder_;
  uintmax_t byte_limit_;
  uintmax_t room_ = 0;  // what may be written before the folder is measured again
  bool is_trusted_ = false;
  std::string problem_;
};

}  // namespace dropcast::runtime
