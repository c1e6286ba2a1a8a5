#include "dispatcher/launch/cast_spans.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

#include <atomic>

#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/float_limits.h"

namespace dropcast {
namespace {

std::atomic<int64_t> launch_count{0};

at::Tensor wrap(const void* data, int64_t size, c10::Device device, c10::ScalarType dtype) {
  return at::for_blob(const_cast<void*>(data), size)
      .options(at::TensorOptions(device).dtype(dtype))
      .target_device(device)
      .make_tensor();
}

}  // namespace

bool uses_cuda_kernel(c10::Device device, c10::ScalarType from, c10::ScalarType to) {
  return element_of(from) && element_of(to) && gpu_of(device) != nullptr;
}

void cast_spans(c10::ArrayRef<CastSpan> spans, c10::Device device, c10::ScalarType from,
                c10::ScalarType to, Overflow overflow) {
  if (uses_cuda_kernel(device, from, to)) {
    const int launches = run_spans(spans, *element_of(from), *element_of(to), overflow, device);
    launch_count.fetch_add(launches, std::memory_order_relaxed);
    return;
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
