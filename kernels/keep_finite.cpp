#include "kernels/keep_finite.h"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <mutex>

#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/forks.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

struct FlagPage {
  static constexpr size_t kFlags = size_t{1} << 14;

  bool renew() {
    constexpr size_t kBytes = kFlags * sizeof(int);
    void* const memory =
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    const BesideCapture may_map;
    on_device = static_cast<int*>(cuda::map_for_devices(memory, kBytes));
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

double largest_in(const at::Tensor& tensor) {
  const UnseenOperators unseen;
  return largest_magnitudes(tensor, std::nullopt).item<double>();
}

at::Tensor largest_magnitudes(const at::Tensor& tensor, std::optional<int64_t> dim) {
  const auto [least, most] = tensor.aminmax(dim);
  return least.neg().maximum(most);
}

std::optional<DeviceFlag> DeviceFlag::make(c10::Device device) {
  if (info_of(device).multiprocessors == 0) return std::nullopt;
  const c10::DeviceGuard guard(device);
  FlagPage& page = per_process<FlagPage>();
  const std::lock_guard lock(page.mutex);
  if (page.used == FlagPage::kFlags && !page.renew()) return std::nullopt;
  const size_t index = page.used++;
  return DeviceFlag(page.on_host + index, page.on_device + index);
}

// Only a recurrent layer has more tensors than fit, and those are weights.
void keep_finite(const LayerTensors& layer, const DeviceFlag& overflowed) {
  run(cuda::KeepFinite{runs_of(layer.operands), runs_of(layer.casts),
                       runs_of(layer.results, /*to_write=*/true), overflowed.on_device()},
      layer.operands[0].device());
}

bool keep_finite(const LayerTensors& layer) {
  const UnseenOperators unseen;
  constexpr double kLimit = cuda::kLargestFp16Result;
  const auto is_too_large = [](const at::Tensor& result) { return largest_in(result) > kLimit; };
  if (std::ranges::any_of(layer.results, is_too_large) && are_finite(layer.operands)) {
    for (const at::Tensor& result : layer.results) result.clamp_(-kLimit, kLimit);
    return true;
  }
  return std::ranges::any_of(
      layer.casts, [](const at::Tensor& cast) { return largest_in(cast) == largest(c10::kHalf); });
}

bool are_finite(at::TensorList tensors) {
  return std::ranges::all_of(
      tensors, [](const at::Tensor& tensor) { return std::isfinite(largest_in(tensor)); });
}

}  // namespace dropcast::kernels
