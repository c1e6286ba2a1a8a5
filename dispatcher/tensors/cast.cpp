#include "dispatcher/tensors/cast.h"

#include <c10/util/SmallVector.h>

#include "dispatcher/launch/cast_spans.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/float_limits.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

at::Tensor cast_later(const at::Tensor& tensor, c10::ScalarType dtype, Overflow overflow) {
  at::Tensor copy = lazy::record_copy(tensor, dtype, c10::MemoryFormat::Preserve, overflow);
  if (copy.defined()) record_casts(tensor, copy);
  return copy;
}

bool suits_kernel(const at::Tensor& tensor, c10::ScalarType dtype) {
  return uses_cuda_kernel(tensor.device(), tensor.scalar_type(), dtype) && is_plain_run(tensor) &&
         !operators_are_observed();
}

CastSpan span_between(const at::Tensor& source, const at::Tensor& target) {
  return {source.const_data_ptr(), target.mutable_data_ptr(), source.numel()};
}

}  // namespace

at::Tensor cast(const at::Tensor& tensor, c10::ScalarType dtype, Overflow overflow) {
  if (tensor.scalar_type() == dtype) return tensor;
  if (at::Tensor copy = cast_later(tensor, dtype, overflow); copy.defined()) return copy;
  if (!suits_kernel(tensor, dtype)) {
    return (overflow == Overflow::saturate ? saturated(tensor, dtype) : tensor).to(dtype);
  }
  at::Tensor copy = uninitialised_like(tensor, dtype);
  cast_spans(span_between(tensor, copy), tensor.device(), tensor.scalar_type(), dtype, overflow);
  record_casts(tensor, copy);
  return copy;
}

std::vector<at::Tensor> cast_each(at::TensorList tensors, c10::ArrayRef<c10::ScalarType> dtypes) {
  std::vector<at::Tensor> copies(tensors.size());
  c10::SmallVector<CastSpan, 8> spans;
  size_t leader = 0;  // the first tensor of the launch
  for (size_t i = 0; i < tensors.size(); ++i) {
    const at::Tensor& tensor = tensors[i];
    if (!tensor.defined()) continue;
    if (tensor.scalar_type() != dtypes[i])
      copies[i] = cast_later(tensor, dtypes[i], Overflow::infinity);
    if (copies[i].defined()) continue;
    if (spans.empty()) leader = i;
    const bool alike = tensor.scalar_type() == tensors[leader].scalar_type() &&
                       tensor.device() == tensors[leader].device() && dtypes[i] == dtypes[leader];
    if (alike && tensor.scalar_type() != dtypes[i] && !tensor.requires_grad() &&
        suits_kernel(tensor, dtypes[i])) {
      copies[i] = uninitialised_like(tensor, dtypes[i]);
      spans.push_back(span_between(tensor, copies[i]));
    } else {
      copies[i] = cast(tensor, dtypes[i]);
    }
  }
  if (!spans.empty()) {
    cast_spans(spans, tensors[leader].device(), tensors[leader].scalar_type(), dtypes[leader]);
  }
  return copies;
}

}  // namespace dropcast
