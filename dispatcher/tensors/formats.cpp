#include "dispatcher/tensors/formats.h"

#include <ATen/ExpandUtils.h>
#include <c10/core/GradMode.h>
#include <c10/util/strides.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/backing.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/tensors/cast.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

at::Tensor as_stored(const at::Tensor& tensor) {
  at::Tensor backing = lazy::backing_of(tensor);
  return backing.defined() ? backing : tensor;
}

at::Tensor values_at_hand(const at::Tensor& tensor, c10::ScalarType dtype,
                          c10::MemoryFormat layout) {
  const auto fits = [&](const at::Tensor& each) {
    return each.defined() && each.scalar_type() == dtype &&
           (layout == c10::MemoryFormat::Preserve ? each.strides() == tensor.strides()
                                                  : each.is_contiguous(layout));
  };
  if (at::Tensor backing = lazy::backing_of(tensor); fits(backing)) return backing;
  return fits(tensor) ? tensor : at::Tensor();
}

at::Tensor values_of(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat layout) {
  if (at::Tensor found = values_at_hand(tensor, dtype, layout); found.defined()) return found;
  const c10::NoGradGuard no_history;
  if (layout == c10::MemoryFormat::Preserve) return cast(tensor, dtype);
  if (at::Tensor copy = lazy::record_copy(tensor, dtype, layout); copy.defined()) return copy;
  const UnseenOperators unseen;
  return uninitialised(tensor.device(), tensor.sizes(), dtype, layout).copy_(tensor);
}

at::Tensor for_kernel(const at::Tensor& tensor, c10::MemoryFormat format) {
  if (!tensor.defined() || (tensor.is_contiguous(format) && is_aligned(tensor))) return tensor;
  if (at::Tensor copy = lazy::record_copy(tensor, tensor.scalar_type(), format); copy.defined()) {
    materialize(copy);
    return copy;
  }
  const BareOperators bare;
  return tensor.clone(format);
}

at::Tensor handed_over(const at::Tensor& stored, c10::ScalarType dtype, at::IntArrayRef strides) {
  const bool keeps_strides = stored.strides() == strides;
  if (keeps_strides && stored.scalar_type() == dtype) return stored;
  if (at::Tensor backed = lazy::record_backing(stored, dtype, strides); backed.defined())
    return backed;
  const c10::NoGradGuard no_history;
  if (keeps_strides) return cast(stored, dtype);
  const UnseenOperators unseen;
  return strided(uninitialised(stored.device(), {stored.numel()}, dtype), stored.sizes(), strides)
      .copy_(stored);
}

at::Tensor handed_over(const at::Tensor& stored, c10::ScalarType dtype, c10::MemoryFormat layout) {
  if (layout == c10::MemoryFormat::Contiguous) {
    return handed_over(stored, dtype, c10::contiguous_strides(stored.sizes()));
  }
  if (stored.is_non_overlapping_and_dense()) return handed_over(stored, dtype, stored.strides());
  return handed_over(stored, dtype, at::infer_dense_strides(stored.sizes(), stored.strides()));
}

Appearance::Appearance(const at::Tensor& seen, const at::Tensor& stored)
    : dtype(seen.scalar_type()),
      layout(seen.is_contiguous() ? c10::MemoryFormat::Contiguous : c10::MemoryFormat::Preserve),
      gradient_dtype(stored.scalar_type() == c10::kHalf ? dtype : stored.scalar_type()) {}

at::Tensor Appearance::given_to(const at::Tensor& result) const {
  return result.defined() ? handed_over(result, dtype, layout) : result;
}

}  // namespace dropcast
