// Hands tensors to the fused CUDA kernels.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/DeviceGuard.h>

#include <optional>
#include <string>

#include "kernels/cuda/jobs.h"

namespace dropcast {

// It has no multiprocessors if the kernels do not run on the device.
cuda::DeviceInfo info_of(c10::Device device);
// Why they do not, though they are built in; or else empty. The user is told once for each GPU.
std::string problem_on(c10::Device gpu);

// Whether the defined tensors are plain, not empty and on the device of the first.
bool are_plain_together(at::TensorList tensors);

// The same, and no tracer or mode has to see the work that is done on them.
bool may_bypass_dispatcher(at::TensorList tensors);

// The same, and the kernels run on that device.
bool may_use_kernels(at::TensorList tensors);

std::optional<Element> element_of(c10::ScalarType dtype);
bool is_aligned(const at::Tensor& tensor);

// Null for an undefined tensor.
template <typename T = void>
const T* source(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<const T*>(tensor.const_data_ptr()) : nullptr;
}
template <typename T = void>
T* target(const at::Tensor& tensor) {
  return tensor.defined() ? static_cast<T*>(tensor.mutable_data_ptr()) : nullptr;
}
inline cuda::Input typed_source(const at::Tensor& tensor) {
  return {source(tensor), *element_of(tensor.scalar_type())};
}
inline cuda::Output typed_target(const at::Tensor& tensor) {
  return {target(tensor), *element_of(tensor.scalar_type())};
}

inline cuda::Shape rows_of(const at::Tensor& tensor, int64_t width) {
  return {tensor.numel() / width, static_cast<int>(width)};
}
inline bool is_kernel_width(int64_t width) {
  return width % cuda::kWidthStep == 0 && width <= cuda::kLongestSide;
}

// From each tensor's first element to its last, with whatever lies between, for as many as fit.
cuda::Runs runs_of(at::TensorList tensors, bool to_write = false);

at::Tensor column_scratch(c10::Device device, int width);

cuda::LaunchContext context_of(c10::Device device);
void note_launch(const char* error);
int64_t fused_kernel_calls();

// Runs on the device's current stream.
template <typename Job>
void run_job(const Job& job, c10::Device device) {
  const c10::DeviceGuard guard(device);
  note_launch(cuda::launch(job, context_of(device)));
}

}  // namespace dropcast
