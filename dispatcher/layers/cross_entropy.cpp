// Cross-entropy with class indices, in fp32 arithmetic and without a matrix of log-probabilities.
#include <ATen/core/Reduction.h>
#include <ATen/ops/cross_entropy_loss.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/loss_gradient.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/torch/marks.h"
#include "policies/fusible.h"

namespace dropcast {
namespace {

static_assert(static_cast<int>(cuda::Reduction::mean) == at::Reduction::Mean &&
              static_cast<int>(cuda::Reduction::sum) == at::Reduction::Sum);

void read_rows(const at::Tensor& logits, lazy::Reader read) {
  lazy::read_values(logits, [&](const at::Tensor& values) { read(for_kernel(values)); });
}

cuda::Classes classes_of(const at::Tensor& targets, int64_t reduction, int64_t ignored_target) {
  return {source<int64_t>(targets), ignored_target, static_cast<cuda::Reduction>(reduction)};
}

// Gives the loss in fp32, the rows' statistics and, with `copies`, the logits again.
ThreeTensors cross_entropy_forward(const at::Tensor& logits, const at::Tensor& targets,
                                   int64_t reduction, int64_t ignored_target, bool copies) {
  const c10::Device device = logits.device();
  const cuda::Shape shape = rows_of(logits, logits.size(1));
  const at::Tensor copy =
      copies ? uninitialised(device, logits.sizes(), logits.scalar_type()) : at::Tensor();
  const at::Tensor moments = uninitialised(device, {2 * shape.rows + 1}, c10::kFloat);
  const at::Tensor losses = uninitialised(device, {shape.rows}, c10::kFloat);
  const at::Tensor output =
      reduction == at::Reduction::None ? losses : uninitialised(device, {}, c10::kFloat);
  const lazy::Multiple scaled = copies ? lazy::Multiple{logits, {}} : lazy::as_multiple(logits);
  read_rows(scaled.values, [&](const at::Tensor& rows) {
    run_task(cuda::CrossEntropy{shape,
                                typed_source(rows),
                                classes_of(targets, reduction, ignored_target),
                                {target(copy), *element_of(rows.scalar_type())},
                                target<float>(moments),
                                target<float>(losses),
                                target<float>(output),
                                scaled.for_kernel()},
             device);
  });
  return {output, moments, copy};
}
Operator<cross_entropy_forward> cross_entropy_op(
    "cross_entropy(Tensor logits, Tensor targets, int reduction, int ignored_target, bool copies) "
    "-> (Tensor, Tensor, Tensor)");

at::Tensor cross_entropy_backward(const at::Tensor& given, const at::Tensor& logits,
                                  const at::Tensor& saved_targets, const at::Tensor& saved_moments,
                                  int64_t reduction, int64_t ignored_target,
                                  c10::ScalarType dtype) {
  const at::Tensor targets = for_kernel(saved_targets);
  const at::Tensor moments = for_kernel(saved_moments);
  const at::Tensor gradient = for_kernel(given);
  if (dtype == c10::kFloat) {
    const int64_t rows = logits.size(0);
    const auto column = [&](const at::Tensor& vector, int64_t stride, int64_t first) {
      return strided(vector, {rows, 1}, {stride, 1}, first);
    };
    at::Tensor pending = lazy::record_loss_gradient(
        {.logits = logits,
         .targets = targets,
         .ignored_target = ignored_target,
         .maxima = column(moments, 2, 0),
         .log_sums = column(moments, 2, 1),
         .gradients = column(gradient, reduction == at::Reduction::None ? 1 : 0, 0),
         .divisor =
             reduction == at::Reduction::Mean ? column(moments, 0, 2 * rows) : at::Tensor()});
    if (pending.defined()) return pending;
  }
  at::Tensor result = uninitialised(logits.device(), logits.sizes(), dtype);
  read_rows(logits, [&](const at::Tensor& rows) {
    run_task(cuda::CrossEntropyBackward{rows_of(rows, rows.size(1)), typed_source(rows),
                                        classes_of(targets, reduction, ignored_target),
                                        source<float>(moments), source<float>(gradient),
                                        typed_target(result)},
             rows.device());
  });
  return result;
}
Operator<cross_entropy_backward> cross_entropy_backward_op(
    "cross_entropy_backward(Tensor gradient, Tensor logits, Tensor targets, Tensor moments, int "
    "reduction, int ignored_target, ScalarType dtype) -> Tensor");

struct LossGradient {
  enum Saved : uint8_t { kLogits, kTargets };

  int64_t reduction;
  int64_t ignored_target;

  Tensors operator()(const Backward& backward) const {
    const at::Tensor& logits = backward.saved[kLogits];
    const at::Tensor& targets = backward.saved[kTargets];
    if (backward.use_aten) {
      return backward.differentiate({logits}, [&](const Tensors& in) {
        return Tensors{at::cross_entropy_loss(in[0], targets, {}, reduction, ignored_target)};
      });
    }
    const c10::ScalarType wanted = backward.gradient_dtype_of(kInput);
    const c10::ScalarType stored =
        logits.scalar_type() == c10::kHalf ? wanted : logits.scalar_type();
    return {handed_over(
        cross_entropy_backward_op(backward.gradients[0], logits, targets, backward.saved[kMoments],
                                  reduction, ignored_target, stored),
        wanted)};
  }
};

// A head gives floats in fp16, and once the guard has moved it. ATen would store three more
// matrices of their size.
bool is_worth_a_kernel(const at::Tensor& logits) {
  return as_stored(logits).scalar_type() != c10::kFloat ||
         (is_of_layers(internals::lineage_of(logits)) && logits.numel() >= kSmallestFusedLoss);
}

bool suits_cross_entropy(const Call& call) {
  const at::Tensor& logits = call.input();
  const at::Tensor& targets = call.tensor("target");
  const int64_t reduction = call["reduction"].toInt();
  return !call.tensor("weight").defined() && call["label_smoothing"].toDouble() == 0 &&
         call["ignore_index"].isInt() && may_use_kernels({logits, targets}) &&
         element_of(logits.scalar_type()) && is_worth_a_kernel(logits) && logits.dim() == 2 &&
         logits.size(1) <= cuda::kLongestSide && targets.scalar_type() == c10::kLong &&
         targets.dim() == 1 && targets.size(0) == logits.size(0) && reduction >= 0 &&
         reduction < at::Reduction::END;
}

// ATen does not save the logits, so a job is free to write to them before the backward pass. That
// leaves a backing as it is, and a pending copy costs nothing until it does. Without either, the
// result is undefined.
at::Tensor logits_to_keep(const at::Tensor& logits) {
  const at::Tensor stored = as_stored(logits);
  constexpr auto kRows = c10::MemoryFormat::Contiguous;
  if (!stored.is_same(logits)) return values_of(logits, stored.scalar_type(), kRows);
  return needs_history(logits) ? lazy::record_copy(logits, logits.scalar_type(), kRows)
                               : at::Tensor();
}

}  // namespace

bool run_cross_entropy(Call& call) {
  if (!suits_cross_entropy(call)) return false;
  const at::Tensor& logits = call.input();
  const at::Tensor kept = logits_to_keep(logits);
  const at::Tensor targets = for_kernel(call.tensor("target"));
  const LossGradient formula{call["reduction"].toInt(), call["ignore_index"].toInt()};
  const auto [loss, moments, copy] =
      cross_entropy_op(kept.defined() ? kept : logits, targets, formula.reduction,
                       formula.ignored_target, /*copies=*/needs_history(logits) && !kept.defined());
  if (needs_history(logits)) {
    record_backward("DropcastCrossEntropyBackward", logits, loss,
                    {kept.defined() ? kept : copy, targets, moments}, formula);
  }
  call.finish_with(loss);
  return true;
}

}  // namespace dropcast
