#include "kernels/gradient_scale.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <c10/core/GradMode.h>

#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

class WithoutDerivatives {
  c10::NoGradGuard no_history_;
  c10::AutoFwGradMode no_tangents_{false};
};

at::Tensor stored_values(const at::Tensor& tensor) {
  if (tensor.is_sparse()) return tensor._values();
  const bool is_packed = tensor.is_nested() || tensor.layout() != c10::kStrided;
  return is_packed ? tensor.values() : tensor;
}

// fp32 could not hold the squares of all of its own numbers.
at::Tensor norm_of_finite(const at::Tensor& gradient) {
  const at::Tensor values = stored_values(gradient);
  return at::linalg_vector_norm((values.is_complex() ? values.abs() : values).nan_to_num(0, 0, 0),
                                2, std::nullopt, false, c10::kDouble);
}

Scale scale_by_aten(at::TensorList gradients, const Gain& gain, double most) {
  at::Tensor norm = norm_of_finite(gradients[0]);
  for (const at::Tensor& other : gradients.slice(1)) {
    norm = norm.add(norm_of_finite(other).to(norm.device()));
  }
  const at::Tensor largest =
      gain.of_operands.defined()
          ? norm.mul(gain.of_operands.nan_to_num(0, 0, 0).clamp_min(gain.least))
          : norm.mul(gain.least);
  const at::Tensor room = largest.reciprocal().mul(cuda::kScaledLimit).masked_fill(norm.eq(0), 1);
  const at::Tensor factor =
      room.clamp(1 / cuda::kMostFactor, most).log2().floor().exp2().to(c10::kFloat);
  return {factor, factor.reciprocal()};
}

Scale scale_by_kernel(const at::Tensor& gradient, const Gain& gain, double most) {
  const c10::Device device = gradient.device();
  const at::Tensor factors = uninitialised(device, {2}, c10::kFloat);
  const at::Tensor scratch = uninitialised(device, {cuda::kMostSquareSums}, c10::kDouble);
  run(cuda::GradientScale{source<float>(gradient), gradient.numel(),
                          source<float>(gain.of_operands), gain.least, most, target<float>(factors),
                          target<double>(scratch)},
      device);
  return {strided(factors, {}, {}), strided(factors, {}, {}, 1)};
}

}  // namespace

at::Tensor largest_norm(at::TensorList operands) {
  const WithoutDerivatives constant;
  std::optional<BareOperators> in_any_layout;
  if (may_bypass_dispatcher(operands)) in_any_layout.emplace();
  at::Tensor largest;
  for (const at::Tensor& operand : operands) {
    const at::Tensor values = stored_values(operand);
    const at::Tensor norm = at::linalg_vector_norm(values, 2, std::nullopt, false, c10::kFloat);
    largest = largest.defined() ? largest.maximum(norm) : norm;
  }
  return largest;
}

Scale scale_for(at::TensorList gradients, const Gain& gain, std::optional<double> most) {
  const WithoutDerivatives constant;
  const at::Tensor& first = gradients[0];
  const bool suits_kernel = gradients.size() == 1 && first.scalar_type() == c10::kFloat &&
                            may_use_kernels({first, gain.of_operands}) && is_plain_run(first);
  return (suits_kernel ? scale_by_kernel(first, gain, most.value_or(cuda::kMostFactor))
                       : scale_by_aten(gradients, gain, most.value_or(cuda::kMostFactor)));
}

at::Tensor times(const at::Tensor& tensor, const at::Tensor& factor) {
  const bool is_elsewhere = factor.device() != tensor.device() && !factor.is_cpu();
  return tensor.to(c10::promoteTypes(tensor.scalar_type(), c10::kFloat))
      .mul(is_elsewhere ? factor.to(tensor.device()) : factor);
}

}  // namespace dropcast::kernels
