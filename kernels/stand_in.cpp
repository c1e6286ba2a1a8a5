#include "kernels/stand_in.h"

#include "kernels/autograd.h"
#include "kernels/cast.h"
#include "kernels/later.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

using c10::MemoryFormat;

bool is_only_data(const at::Tensor& gradient) {
  return is_plain(gradient) && !needs_history(gradient) && !operators_are_observed();
}

template <bool kChannelsLast>
at::Tensor narrowed_gradient(const at::Tensor& gradient, c10::ScalarType dtype) {
  if (!is_only_data(gradient)) return cast(gradient, dtype);
  at::Tensor original = original_of(gradient, dtype, kChannelsLast);
  if (original.defined()) return original;
  return kChannelsLast ? cast_to_channels_last(gradient, dtype) : cast(gradient, dtype);
}

template <bool kChannelsLast>
at::Tensor widened_gradient(const at::Tensor& gradient, c10::ScalarType dtype) {
  if (!is_only_data(gradient)) return cast(gradient, dtype);
  const bool restores = kChannelsLast || is_auto_channels_last(gradient);
  at::Tensor wide =
      widen_later(gradient, restores ? MemoryFormat::Contiguous : MemoryFormat::Preserve);
  if (wide.defined()) return wide;
  return restores ? cast_from_channels_last(gradient, dtype) : cast(gradient, dtype);
}

}  // namespace

at::Tensor stand_in_for(const at::Tensor& result) {
  const bool restores = is_auto_channels_last(result);
  at::Tensor wide =
      operators_are_observed()
          ? at::Tensor()
          : widen_later(result, restores ? MemoryFormat::Contiguous : MemoryFormat::Preserve);
  if (!wide.defined()) return cast(result, c10::kFloat);
  record_cast(result, wide, restores ? narrowed_gradient<true> : narrowed_gradient<false>);
  return wide;
}

at::Tensor original_of(const at::Tensor& wide, c10::ScalarType dtype, bool channels_last) {
  at::Tensor original =
      find_original(wide, dtype, channels_last ? channels_innermost(wide) : MemoryFormat::Preserve);
  if (original.defined() && channels_last) inherit_layout(original);
  return original;
}

void record_narrowing(const at::Tensor& wide, const at::Tensor& narrow) {
  record_cast(wide, narrow,
              is_auto_channels_last(narrow) ? widened_gradient<true> : widened_gradient<false>);
}

}  // namespace dropcast::kernels
