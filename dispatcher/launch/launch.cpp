#include "dispatcher/launch/launch.h"

#include <algorithm>
#include <atomic>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

std::atomic<int64_t> call_count{0};

}  // namespace

DeviceInfo info_of(c10::Device device) {
  constexpr int kFirstWithFp8 = 89;  // Ada
  const runtime::Gpu* const gpu = gpu_of(device);
  if (gpu == nullptr) return {};
  return {gpu->multiprocessors(), gpu->architecture() / 10, gpu->architecture() >= kFirstWithFp8};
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
  return may_bypass_dispatcher(tensors) && gpu_of(tensors[0].device()) != nullptr;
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

cuda::Runs runs_of(at::TensorList tensors) {
  cuda::Runs list{};
  for (const at::Tensor& tensor : tensors) {
    if (list.count == cuda::Runs::kMost) break;
    int64_t size = 1;
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
      size += (tensor.size(dim) - 1) * tensor.stride(dim);
    }
    list.runs[list.count++] = {source(tensor), size, *element_of(tensor.scalar_type())};
  }
  return list;
}

at::Tensor column_scratch(c10::Device device, int width) {
  return uninitialised(
      device, {cuda::column_scratch_floats(width, info_of(device).multiprocessors)}, c10::kFloat);
}

void count_fused_kernel_call() {
  call_count.fetch_add(1, std::memory_order_relaxed);
}

int64_t fused_kernel_calls() {
  return call_count.load(std::memory_order_relaxed);
}

}  // namespace dropcast
