#include "dispatcher/launch/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>

#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

std::atomic<int64_t> call_count{0};

struct KnownDevice {
  std::atomic<bool> asked{false};
  std::atomic<cuda::DeviceInfo> info{};
  std::atomic<const char*> error{nullptr};
};

const KnownDevice& known_gpu(c10::Device gpu) {
  static std::array<KnownDevice, std::numeric_limits<c10::DeviceIndex>::max() + 1> devices;
  KnownDevice& known = devices.at(gpu.index());
  if (known.asked) return known;
  const c10::DeviceGuard guard(gpu);
  const char* error = nullptr;
  known.info = cuda::current_device_info(error);
  known.error = error;
  if (!known.asked.exchange(true) && error != nullptr) {
    fmt::print(stderr, "dropcast: {}\n", problem_on(gpu));
  }
  return known;
}

}  // namespace

cuda::DeviceInfo info_of(c10::Device device) {
  return device.is_cuda() ? known_gpu(device).info.load() : cuda::DeviceInfo();
}

std::string problem_on(c10::Device gpu) {
  const char* const error = known_gpu(gpu).error;
  if (error == nullptr) return {};
  return fmt::format(
      "the compiled kernels cannot run on {}, so jobs are slower ({}). Rebuild dropcast with a "
      "CUDA toolkit that suits this card and its driver",
      gpu.str(), error);
}

bool are_plain_together(at::TensorList tensors) {
  return std::all_of(tensors.begin(), tensors.end(), [&](const at::Tensor& tensor) {
    return !tensor.defined() ||
           (is_plain(tensor) && has_memory(tensor) && tensor.device() == tensors[0].device());
  });
}

bool may_bypass_dispatcher(at::TensorList tensors) {
  return are_plain_together(tensors) && !operators_are_observed();
}

bool may_use_kernels(at::TensorList tensors) {
  return may_bypass_dispatcher(tensors) && info_of(tensors[0].device()).multiprocessors > 0;
}

std::optional<Element> element_of(c10::ScalarType dtype) {
  switch (dtype) {
    case c10::kFloat:
      return Element::f32;
    case c10::kBFloat16:
      return Element::bf16;
    case c10::kHalf:
      return Element::f16;
    default:
      return std::nullopt;
  }
}

bool is_aligned(const at::Tensor& tensor) {
  return reinterpret_cast<uintptr_t>(tensor.const_data_ptr()) % cuda::kAlignment == 0;
}

cuda::Runs runs_of(at::TensorList tensors, bool to_write) {
  cuda::Runs list{};
  for (const at::Tensor& tensor : tensors) {
    if (list.count == cuda::Runs::kMost) break;
    int64_t size = 1;
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      size += (tensor.size(dim) - 1) * tensor.stride(dim);
    }
    void* const data = to_write ? target(tensor) : const_cast<void*>(source(tensor));
    list.runs[list.count++] = {data, size, *element_of(tensor.scalar_type())};
  }
  return list;
}

at::Tensor column_scratch(c10::Device device, int width) {
  return uninitialised(
      device, {cuda::column_scratch_floats(width, info_of(device).multiprocessors)}, c10::kFloat);
}

cuda::LaunchContext context_of(c10::Device device) {
  return {current_stream(device).native_handle(), info_of(device).multiprocessors};
}

void note_launch(const char* error) {
  TORCH_CHECK(error == nullptr, "dropcast: a CUDA kernel did not launch: ", error);
  call_count.fetch_add(1, std::memory_order_relaxed);
}

int64_t fused_kernel_calls() {
  return call_count.load(std::memory_order_relaxed);
}

}  // namespace dropcast
