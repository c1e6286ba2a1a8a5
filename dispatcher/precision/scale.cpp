#include "dispatcher/precision/scale.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/where.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/backing.h"
#include "dispatcher/lazy/ops/reductions.h"
#include "dispatcher/lazy/ops/scaling.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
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
at::Tensor norm_of_finite(const at::Tensor& tensor) {
  const at::Tensor values = stored_values(tensor);
  return at::linalg_vector_norm((values.is_complex() ? values.abs() : values).nan_to_num(0, 0, 0),
                                2, std::nullopt, false, c10::kDouble);
}

at::Tensor norm_of_finite(at::TensorList tensors) {
  at::Tensor norm = norm_of_finite(tensors[0]);
  for (const at::Tensor& other : tensors.slice(1)) {
    norm = norm.add(norm_of_finite(other).to(norm.device()));
  }
  return norm;
}

bool suits_kernel(at::TensorList tensors) {
  return tensors.size() <= cuda::Runs::kMost && may_use_kernels(tensors) &&
         std::ranges::all_of(tensors, [](const at::Tensor& each) {
           return element_of(each.scalar_type()).has_value();
         });
}

at::Tensor sum_squares(at::TensorList runs) {
  constexpr int64_t kTermsOfPart = 4096;
  const int64_t longest = std::ranges::max(runs, {}, &at::Tensor::numel).numel();
  const int64_t parts = std::min(1 + longest / kTermsOfPart, cuda::kMostSquareSums);
  at::Tensor sums = uninitialised(runs[0].device(), {2 * parts}, c10::kFloat);
  run_task(cuda::SumSquares{runs_of(runs), target<float>(sums), static_cast<int>(parts)},
           sums.device());
  return sums;
}

Tensors as_runs(at::TensorList tensors) {
  Tensors runs;
  for (const at::Tensor& each : tensors)
    runs.push_back(is_plain_run(each) ? each : for_kernel(each));
  return runs;
}

// Undefined if that is left to ATen.
at::Tensor square_sums_of(at::TensorList tensors) {
  if (tensors.size() == 1 && may_bypass_dispatcher(tensors)) {
    if (at::Tensor sums = lazy::record_square_sums(tensors[0]); sums.defined()) return sums;
  }
  return suits_kernel(tensors) ? sum_squares(as_runs(tensors)) : at::Tensor();
}

// The memory that the views share out, as a fused projection's query, key and value do. Undefined
// if they do not.
at::Tensor shared_run(at::TensorList views) {
  const at::Tensor& first = views[0];
  int64_t elements = 0;
  for (const at::Tensor& view : views) {
    if (!is_same_storage(storage_of(view), storage_of(first)) || view.dtype() != first.dtype())
      return {};
    elements += view.numel();
  }
  if (elements * first.itemsize() != storage_of(first).nbytes()) return {};
  return strided(first, {elements}, {1}, -first.storage_offset());
}

bool fit_one_block(at::TensorList tensors) {
  int64_t elements = 0;
  for (const at::Tensor& each : tensors) elements += each.numel();
  return elements <= cuda::kMostTermsOfBlock;
}

at::Tensor value_of(const at::Tensor& norm) {
  if (norm.dim() == 0) return norm.nan_to_num(0, 0, 0);
  const at::Tensor roots = norm.view({2, -1}).sum(1, false, c10::kDouble).sqrt();
  return at::where(roots[0].isfinite(), roots[0].div(cuda::kEnlarging),
                   roots[1].div(cuda::kReducing));
}

Scale scale_by_aten(const at::Tensor& norm, const Gain& gain, double most) {
  const at::Tensor largest = gain.of_operands.defined()
                                 ? norm.mul(value_of(gain.of_operands).clamp_min(gain.least))
                                 : norm.mul(gain.least);
  const at::Tensor room = largest.reciprocal().mul(cuda::kScaledLimit).masked_fill(norm.eq(0), 1);
  const at::Tensor factor =
      room.clamp(1 / cuda::kMostFactor, most).log2().floor().exp2().to(c10::kFloat);
  return {factor, factor.reciprocal()};
}

cuda::Norm norm_for_kernel(const at::Tensor& norm) {
  return {source<float>(norm), norm.defined() ? static_cast<int>(norm.numel() / 2) : 0};
}

// From the tensors' terms, or else from the sums of their squares.
cuda::ChooseFactor choice_from(at::TensorList terms, const at::Tensor& sums, const Gain& gain,
                               double most, const at::Tensor& factors) {
  return {runs_of(terms), norm_for_kernel(sums), norm_for_kernel(gain.of_operands), gain.least,
          most,           target<float>(factors)};
}

Scale choose_by_kernel(at::TensorList terms, const at::Tensor& sums, const Gain& gain,
                       double most) {
  const c10::Device device = (terms.empty() ? sums : terms[0]).device();
  const at::Tensor factors = uninitialised(device, {2}, c10::kFloat);
  run_task(choice_from(terms, sums, gain, most, factors), device);
  return {strided(factors, {}, {}), strided(factors, {}, {}, 1)};
}

}  // namespace

at::Tensor bound_on_norms(at::TensorList operands) {
  if (suits_kernel(operands)) {
    if (std::ranges::all_of(operands, is_plain_run)) return sum_squares(operands);
    if (const at::Tensor all = shared_run(operands); all.defined()) return sum_squares(all);
  }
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

Scale scale_for(at::TensorList tensors, const Gain& gain, std::optional<double> most) {
  const WithoutDerivatives constant;
  const double limit = most.value_or(cuda::kMostFactor);
  if (tensors.size() == 1 && may_bypass_dispatcher(tensors)) {
    // A norm is the same in any order, and quickest in that of the memory.
    at::Tensor instead = lazy::backing_of(tensors[0]);
    if (!instead.defined()) instead = lazy::record_row_norms(tensors[0]);
    if (instead.defined()) return scale_for(instead, gain, most);
  }
  if (suits_kernel(tensors) && fit_one_block(tensors) &&
      may_use_kernels({tensors[0], gain.of_operands})) {
    return choose_by_kernel(as_runs(tensors), {}, gain, limit);
  }
  const at::Tensor sums = square_sums_of(tensors);
  if (!sums.defined()) return scale_by_aten(norm_of_finite(tensors), gain, limit);
  return may_use_kernels({sums, gain.of_operands}) ? choose_by_kernel({}, sums, gain, limit)
                                                   : scale_by_aten(value_of(sums), gain, limit);
}

void scale_by_kernel(const at::Tensor& run, const Gain& gain, const at::Tensor& halves,
                     const at::Tensor& factors) {
  constexpr int64_t kMostTermsOfEachBlock = 1 << 13;  // since each then sums them all
  const at::Tensor sums = run.numel() > kMostTermsOfEachBlock ? sum_squares(run) : at::Tensor();
  cuda::ChooseFactor task = choice_from(sums.defined() ? at::TensorList() : at::TensorList(run),
                                        sums, gain, cuda::kMostFactor, factors);
  task.scaled = runs_of(run).runs[0];
  task.halves = target(halves);
  run_task(task, run.device());
}

at::Tensor times(const at::Tensor& tensor, const at::Tensor& factor, c10::ScalarType dtype,
                 const at::Tensor& other_factor) {
  if (may_bypass_dispatcher({tensor, factor, other_factor}) && !needs_history(tensor)) {
    at::Tensor later = lazy::record_multiple(tensor, factor, other_factor, dtype);
    if (later.defined()) return later;
  }
  if (other_factor.defined()) return times(tensor, factor.mul(other_factor), dtype);
  const bool is_elsewhere = factor.device() != tensor.device() && !factor.is_cpu();
  return tensor.to(c10::promoteTypes(tensor.scalar_type(), c10::kFloat))
      .mul(is_elsewhere ? factor.to(tensor.device()) : factor)
      .to(dtype);
}

}  // namespace dropcast
