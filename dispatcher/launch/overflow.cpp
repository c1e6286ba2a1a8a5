#include "dispatcher/launch/overflow.h"

#include <sys/mman.h>

#include <mutex>

#include "dispatcher/launch/gpus.h"
#include "support/forks.h"

namespace dropcast {
namespace {

struct FlagPage {
  static constexpr size_t kFlags = size_t{1} << 14;

  bool renew(const runtime::Gpu& gpu) {
    constexpr size_t kBytes = kFlags * sizeof(int);
    void* const memory =
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    on_device = static_cast<int*>(gpu.map_for_devices(memory, kBytes));
    if (on_device == nullptr) {
      munmap(memory, kBytes);
      return false;
    }
    on_host = static_cast<int*>(memory);
    used = 0;
    return true;
  }

  std::mutex mutex;
  int* on_host = nullptr;
  int* on_device = nullptr;
  size_t used = kFlags;
};

}  // namespace

std::optional<DeviceFlag> DeviceFlag::make(c10::Device device) {
  const runtime::Gpu* const gpu = gpu_of(device);
  if (gpu == nullptr) return std::nullopt;
  FlagPage& page = per_process<FlagPage>();
  const std::lock_guard lock(page.mutex);
  if (page.used == FlagPage::kFlags && !page.renew(*gpu)) return std::nullopt;
  const size_t index = page.used++;
  return DeviceFlag(page.on_host + index, page.on_device + index);
}

}  // namespace dropcast
