#include "dispatcher/precision/scaled_half.h"

#include <ATen/ops/mul.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"
#include "policies/scaling.h"

namespace dropcast {
namespace {

// The factor and its inverse are the buffer's last two floats.
at::Tensor scale_in(const c10::Storage& buffer) {
  const at::Tensor floats = tensor_on(buffer, c10::kFloat);
  return strided(floats, {2}, {1}, floats.numel() - 2);
}

}  // namespace

Scale scale_of_factor(const at::Tensor& tensor) {
  return scale_for(tensor, {kRoomOfAFactor, {}}, std::nullopt);
}

ScaledHalf scaled_half(const at::Tensor& tensor, const Scale& scale, c10::MemoryFormat layout) {
  const c10::NoGradGuard no_history;
  const at::Tensor values = times(tensor, scale.factor, c10::kHalf);
  return {layout == c10::MemoryFormat::Preserve ? values : values_of(values, c10::kHalf, layout),
          scale};
}

int64_t halves_with_scale(int64_t elements) {
  return elements + elements % 2 + 4;
}

ScaledHalf scaled_half_in(const c10::Storage& buffer, const at::Tensor& like) {
  const at::Tensor both = scale_in(buffer);
  return {tensor_on(buffer, 0, c10::kHalf, like),
          {strided(both, {}, {}), strided(both, {}, {}, 1)}};
}

void scale_into(const at::Tensor& run, const c10::Storage& buffer) {
  at::Tensor values = tensor_on(buffer, 0, c10::kHalf, run);
  at::Tensor both = scale_in(buffer);
  if (may_use_kernels(run)) return scale_by_kernel(run, {kRoomOfAFactor, {}}, values, both);
  const Scale scale = scale_of_factor(run);
  const UnseenOperators unseen;
  at::mul_out(values, run.to(c10::kFloat), scale.factor);
  at::stack_out(both, {scale.factor, scale.inverse});
}

void record_scaling(const at::Tensor& source, const at::Tensor& multiple,
                    const at::Tensor& factor) {
  if (!needs_history(source)) return;
  // Hooks on saved tensors must not get the factor, so the formula holds it.
  record_backward(
      "DropcastScaleBackward", source, multiple, {}, [factor](const Backward& backward) {
        return Tensors{times(backward.gradients[0], factor, backward.gradient_dtype_of(kInput))};
      });
}

}  // namespace dropcast
