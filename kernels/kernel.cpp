#include "kernels/kernel.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "kernels/device_files.h"
#include "support/invariant.h"

namespace dropcast {
namespace {

// Each file is written once, as `#pragma once` would have it.
void write_out(std::string_view text, std::set<std::string_view>& written, std::string& source) {
  constexpr std::string_view kInclude = "#include \"";
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.starts_with(kInclude)) {
      const auto path = line.substr(kInclude.size(), line.rfind('"') - kInclude.size());
      const auto file = std::ranges::find(device_files(), path, &DeviceFile::path);
      DROPCAST_ASSERT(file != device_files().end());
      if (written.insert(path).second) write_out(file->text, written, source);
    } else if (line != "#pragma once") {
      source.append(line).push_back('\n');
    }
  }
}

}  // namespace

std::string Kernel::source() const {
  std::set<std::string_view> written;
  std::string whole;
  write_out(text, written, whole);
  return whole;
}

}  // namespace dropcast
