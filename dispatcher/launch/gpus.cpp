#include "dispatcher/launch/gpus.h"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <optional>

#include "dispatcher/state/options.h"
#include "policies/text.h"
#include "support/forks.h"
#include "support/invariant.h"

namespace dropcast {
namespace {

struct OpenedGpu {
  explicit OpenedGpu(c10::Device device) {
    try {
      encoders.emplace(gpu.emplace(device.index(), code_store()));
    } catch (const std::runtime_error& error) {
      problem = fmt::format("nothing is fused on {}, so jobs are slower ({})", device.str(),
                            printable(trimmed(error.what())));
      tell_user(problem);
    }
  }

  std::optional<runtime::Gpu> gpu;
  std::optional<runtime::Encoders> encoders;
  std::string problem;
};

// They are never freed, since operators still run while statics are destroyed.
std::array<std::atomic<OpenedGpu*>, std::numeric_limits<c10::DeviceIndex>::max() + 1> opened_gpus{};

OpenedGpu& opened(c10::Device gpu) {
  std::atomic<OpenedGpu*>& slot = opened_gpus.at(gpu.index());
  if (OpenedGpu* const known = slot.load(std::memory_order_acquire)) return *known;
  static ForkSafeMutex& mutex = *new ForkSafeMutex;
  const std::lock_guard lock(mutex);
  if (slot.load() == nullptr) slot = new OpenedGpu(gpu);
  return *slot;
}

}  // namespace

runtime::Gpu* gpu_of(c10::Device device) {
  if (!device.is_cuda()) return nullptr;
  std::optional<runtime::Gpu>& gpu = opened(device).gpu;
  return gpu ? &*gpu : nullptr;
}

const std::string& problem_on(c10::Device gpu) {
  return opened(gpu).problem;
}

runtime::Encoder& encoder_of(c10::Stream stream) {
  std::optional<runtime::Encoders>& encoders = opened(stream.device()).encoders;
  DROPCAST_ASSERT(encoders.has_value());
  return encoders->of(stream.native_handle());
}

runtime::CodeStore& code_store() {
  static runtime::CodeStore& store = *new runtime::CodeStore(
      options().kernel_cache.empty() ? runtime::DiskCache::usual_folder()
                                     : std::filesystem::absolute(options().kernel_cache));
  return store;
}

runtime::CodeStore::Counts compile_counts() {
  const auto is_opened = [](const std::atomic<OpenedGpu*>& slot) { return slot != nullptr; };
  // A job that uses no GPU must not make the folder.
  return std::ranges::any_of(opened_gpus, is_opened) ? code_store().counts()
                                                     : runtime::CodeStore::Counts();
}

}  // namespace dropcast
