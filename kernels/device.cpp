#include "kernels/device.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace dropcast::kernels {
namespace {

template <typename Function>
Function* find_function(void* library, const char* name) {
  return library == nullptr ? nullptr : reinterpret_cast<Function*>(dlsym(library, name));
}

// NVML's handles for the GPUs that CUDA_VISIBLE_DEVICES selects.
std::vector<void*> visible_gpus(void* nvml) {
  auto* const by_index =
      find_function<int(unsigned, void**)>(nvml, "nvmlDeviceGetHandleByIndex_v2");
  auto* const by_uuid = find_function<int(const char*, void**)>(nvml, "nvmlDeviceGetHandleByUUID");
  std::vector<void*> gpus;
  if (by_index == nullptr || by_uuid == nullptr) return gpus;
  void* gpu = nullptr;
  const char* const selection = std::getenv("CUDA_VISIBLE_DEVICES");
  if (selection == nullptr) {
    for (unsigned index = 0; by_index(index, &gpu) == 0; ++index) gpus.push_back(gpu);
    return gpus;
  }
  std::istringstream names(selection);
  for (std::string name; std::getline(names, name, ',');) {
    char* end = nullptr;
    const auto index = static_cast<unsigned>(std::strtoul(name.c_str(), &end, 10));
    const int status = end == name.c_str() ? by_uuid(name.c_str(), &gpu) : by_index(index, &gpu);
    if (status == 0) gpus.push_back(gpu);
  }
  return gpus;
}

}  // namespace

c10::Stream current_stream(c10::Device device) {
  return c10::impl::getDeviceGuardImpl(device.type())->getStream(device);
}

bool is_capturing(c10::Stream stream) {
  if (stream.id() == 0) return false;  // the default stream cannot be captured
  static auto* const query =
      find_function<int(void*, int*)>(dlopen("libcuda.so.1", RTLD_LAZY), "cuStreamIsCapturing");
  int status = 0;
  return query != nullptr && query(stream.native_handle(), &status) == 0 && status != 0;
}

void BesideCapture::exchange_mode() {
  static auto* const exchange = find_function<int(int*)>(dlopen("libcuda.so.1", RTLD_LAZY),
                                                         "cuThreadExchangeStreamCaptureMode");
  exchange(&mode_);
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

bool gpus_have_bf16() {
  constexpr int kFirstWithBf16 = 8;  // Ampere
  void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  auto* const start = find_function<int()>(nvml, "nvmlInit_v2");
  auto* const stop = find_function<int()>(nvml, "nvmlShutdown");
  auto* const capability =
      find_function<int(void*, int*, int*)>(nvml, "nvmlDeviceGetCudaComputeCapability");
  if (start == nullptr || stop == nullptr || capability == nullptr || start() != 0) return true;
  const std::vector<void*> gpus = visible_gpus(nvml);
  bool found = gpus.empty();
  for (void* const gpu : gpus) {
    int major = 0;
    int minor = 0;
    found = found || capability(gpu, &major, &minor) != 0 || major >= kFirstWithBf16;
  }
  stop();
  return found;
}

}  // namespace dropcast::kernels
