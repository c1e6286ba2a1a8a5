#include "dispatcher/torch/device.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "kernels/runtime/driver.h"
#include "support/library.h"

namespace dropcast {
namespace {

std::vector<int> visible_capabilities(void* nvml) {
  const Function<unsigned, void**> by_index(nvml, "nvmlDeviceGetHandleByIndex_v2");
  const Function<const char*, void**> by_uuid(nvml, "nvmlDeviceGetHandleByUUID");
  const Function<void*, int*, int*> query(nvml, "nvmlDeviceGetCudaComputeCapability");
  void* gpu = nullptr;
  const auto add_capability_to = [&](std::vector<int>& capabilities) {
    int major = 0;
    int minor = 0;
    if (query(gpu, &major, &minor) == 0) capabilities.push_back(10 * major + minor);
  };
  // NVML refuses a GPU that is broken, or that a scheduler has given to another job. CUDA leaves
  // such a one out too, and goes on counting.
  constexpr unsigned kMostGpus = 128;
  std::vector<int> all;
  for (unsigned index = 0; index < kMostGpus; ++index) {
    if (by_index(index, &gpu) == 0) add_capability_to(all);
  }
  const char* const selection = std::getenv("CUDA_VISIBLE_DEVICES");
  if (selection == nullptr) return all;
  // NVML counts along the PCI bus, and CUDA by default from the fastest card. It does not say how
  // it ranks them, and cannot be asked before the job has forked.
  const char* const order = std::getenv("CUDA_DEVICE_ORDER");
  if (order == nullptr || std::string_view(order) != "PCI_BUS_ID") {
    std::ranges::sort(all, std::greater());
  }
  std::vector<int> visible;
  std::istringstream names(selection);
  for (std::string name; std::getline(names, name, ',');) {
    char* end = nullptr;
    const size_t index = std::strtoul(name.c_str(), &end, 10);
    const bool is_index = end != name.c_str();
    // CUDA ends the list at a name that it does not know.
    if (is_index ? index >= all.size() : by_uuid(name.c_str(), &gpu) != 0) break;
    is_index ? visible.push_back(all[index]) : add_capability_to(visible);
  }
  // As with a shortened UUID, which only CUDA takes.
  return visible.empty() ? all : visible;
}

// The compute capabilities, in tenths, of the GPUs that CUDA_VISIBLE_DEVICES selects. None if NVML
// cannot tell.
std::optional<std::vector<int>> ask_nvml() {
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  constexpr int kDriverNotLoaded = 9;
  if (const int status = Function<>(nvml, "nvmlInit_v2")(); status != 0)
    return status == kDriverNotLoaded ? std::optional(std::vector<int>()) : std::nullopt;
  std::vector<int> capabilities = visible_capabilities(nvml);
  Function<>(nvml, "nvmlShutdown")();
  return capabilities;
}

}  // namespace

std::vector<c10::Device> visible_gpus() {
  std::vector<c10::Device> gpus;
  if (!c10::impl::hasDeviceGuardImpl(c10::kCUDA)) return gpus;
  while (std::ssize(gpus) < c10::impl::getDeviceGuardImpl(c10::kCUDA)->deviceCount()) {
    gpus.emplace_back(c10::kCUDA, static_cast<c10::DeviceIndex>(gpus.size()));
  }
  return gpus;
}

c10::Stream current_stream(c10::Device device) {
  return c10::impl::getDeviceGuardImpl(device.type())->getStream(device);
}

void wait_for(c10::Device device) {
  if (!device.is_cuda()) return;
  const c10::DeviceGuard guard(device);  // for the same reason as in StreamEvent
  c10::impl::getDeviceGuardImpl(c10::kCUDA)->synchronizeDevice(device.index());
}

bool is_capturing(c10::Stream stream) {
  if (stream.id() == 0) return false;  // the default stream cannot be captured
  int status = 0;
  return runtime::driver().is_capturing(stream.native_handle(), &status) == 0 && status != 0;
}

int64_t memory_bytes(c10::Device device) {
  static std::array<std::atomic<int64_t>, 256> by_index{};
  std::atomic<int64_t>& bytes = by_index[device.is_cpu() ? 0 : device.index() + 1];
  if (bytes.load(std::memory_order_relaxed) == 0) {
    bytes = device.is_cpu()
                ? sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)
                : static_cast<int64_t>(at::accelerator::getMemoryInfo(device.index()).second);
  }
  return bytes.load(std::memory_order_relaxed);
}

std::string_view why_there_is_no_gpu() {
  if (!c10::impl::hasDeviceGuardImpl(c10::kCUDA)) return "this torch was built without CUDA";
  if (runtime::driver().library == nullptr) return "NVIDIA's driver is not installed";
  const char* const selection = std::getenv("CUDA_VISIBLE_DEVICES");
  if (selection != nullptr && (selection[0] == '\0' || selection[0] == '-'))
    return "CUDA_VISIBLE_DEVICES hides every GPU";
  static const bool has_none = ask_nvml() == std::vector<int>();
  return has_none ? "the driver shows no GPU" : "";
}

bool gpus_have_bf16() {
  constexpr int kFirstWithBf16 = 80;  // Ampere
  const std::vector<int> capabilities = ask_nvml().value_or(std::vector<int>());
  return capabilities.empty() || std::ranges::max(capabilities) >= kFirstWithBf16;
}

}  // namespace dropcast
