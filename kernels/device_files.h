// The files that NVRTC may need. The build copies their text into the library.
#pragma once

#include <span>
#include <string_view>

namespace dropcast {

struct DeviceFile {
  std::string_view path;  // as an #include spells it
  std::string_view text;
};

std::span<const DeviceFile> device_files();

}  // namespace dropcast
