#include "kernels/cast_spans.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>
#include <fmt/format.h>

#include <atomic>

#include "kernels/cast.h"
#include "kernels/device.h"
#include "kernels/launch.h"

namespace dropcast::kernels {
namespace {

std::atomic<int64_t> launch_count{0};
// Set when the kernel cannot run here, as with a driver that is older than the build's CUDA.
std::atomic<bool> kernel_failed{false};

bool cast_with_kernel(c10::ArrayRef<CastSpan> spans, c10::Device device, Element from, Element to,
                      Overflow overflow) {
  const c10::DeviceGuard guard(device);
  const LaunchResult result = launch_casts(spans.data(), spans.size(), from, to, overflow,
                                           current_stream(device).native_handle());
  launch_count.fetch_add(result.launches, std::memory_order_relaxed);
  if (result.error != nullptr && !kernel_failed.exchange(true)) {
    fmt::print(stderr, "dropcast: the CUDA cast kernel failed ({}); casting through ATen instead\n",
               result.error);
  }
  return result.error == nullptr;
}

at::Tensor wrap(const void* data, int64_t size, c10::Device device, c10::ScalarType dtype) {
  return at::for_blob(const_cast<void*>(data), size)
      .options(at::TensorOptions(device).dtype(dtype))
      .target_device(device)
      .make_tensor();
}

}  // namespace

bool uses_cuda_kernel(c10::Device device, c10::ScalarType from, c10::ScalarType to) {
  return device.is_cuda() && has_cuda_cast() && element_of(from) && element_of(to) &&
         !kernel_failed.load(std::memory_order_relaxed);
}

void cast_spans(c10::ArrayRef<CastSpan> spans, c10::Device device, c10::ScalarType from,
                c10::ScalarType to, Overflow overflow) {
  if (uses_cuda_kernel(device, from, to) &&
      cast_with_kernel(spans, device, *element_of(from), *element_of(to), overflow)) {
    return;
  }
  for (const CastSpan& span : spans) {
    const at::Tensor source = wrap(span.source, span.size, device, from);
    wrap(span.target, span.size, device, to)
        .copy_(overflow == Overflow::saturate ? saturated(source, to) : source);
  }
}

int64_t cuda_kernel_launches() {
  return launch_count.load(std::memory_order_relaxed);
}

}  // namespace dropcast::kernels
