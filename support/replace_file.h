// Writes a file in one step, so that neither a reader nor a crash ever meets half of it.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>

namespace dropcast {

// A file that exists keeps its mode and, where that is allowed, its owner. A new one gets `mode`,
// less the umask. On failure it returns false with errno set, and the file is as it was.
bool replace_file(const std::filesystem::path& path, std::string_view contents, mode_t mode);

}  // namespace dropcast
