#include "dispatcher/launch/cast_spans.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/DeviceGuard.h>

#include <atomic>

#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/float_limits.h"

namespace dropcast {
namespace {

std::atomic<int64_t> launch_count{0};

void cast_with_kernel(c10::ArrayRef<CastSpan> spans, c10::Device device, Element from, Element to,
                      Overflow overflow) {
  const c10::DeviceGuard guard(device);
  const LaunchResult result = launch_casts(spans.data(), spans.size(), from, to, overflow,
                                           current_stream(device).native_handle());
  TORCH_CHECK(result.error == nullptr, "dropcast: the cast kernel failed: ", result.error);
  launch_count.fetch_add(result.launches, std::memory_order_relaxed);
}

at::Tensor wrap(const void* data, int64_t size, c10::Device device, c10::ScalarType dtype) {
  return at::for_blob(const_cast<void*>(data), size)
      .options(at::TensorOptions(device).dtype(dtype))
      .target_device(device)
      .make_tensor();
}

}  // namespace

bool uses_cuda_kernel(c10::Device device, c10::ScalarType from, c10::ScalarType to) {
  return element_of(from) && element_of(to) && info_of(device).multiprocessors > 0;
}

void cast_spans(c10::ArrayRef<CastSpan> spans, c10::Device device, c10::ScalarType from,
                c10::ScalarType to, Overflow overflow) {
  if (uses_cuda_kernel(device, from, to)) {
    return cast_with_kernel(spans, device, *element_of(from), *element_of(to), overflow);
  }
  for (const CastSpan& span : spans) {
    at::Tensor source = wrap(span.source, span.size, device, from);
    if (const auto [rows, columns] = span.transposed; rows > 0) {
      source = source.view({-1, rows, columns}).mT().flatten();
    }
    wrap(span.target, span.size, device, to)
        .copy_(overflow == Overflow::saturate ? saturated(source, to) : source);
  }
}

int64_t cuda_kernel_launches() {
  return launch_count.load(std::memory_order_relaxed);
}

}  // namespace dropcast
