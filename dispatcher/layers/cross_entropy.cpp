#include "dispatcher/layers/cross_entropy.h"

#include <ATen/core/Reduction.h>
#include <ATen/ops/cross_entropy_loss.h>

#include "dispatcher/launch/launch.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/ops/loss_gradient.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

enum Saved : uint8_t { kLogits, kTargets };

static_assert(static_cast<int>(cuda::Reduction::mean) == at::Reduction::Mean &&
              static_cast<int>(cuda::Reduction::sum) == at::Reduction::Sum);

void read_rows(const at::Tensor& logits, lazy::Reader read) {
  lazy::read_values(logits, [&](const at::Tensor& values) { read(for_kernel(values)); });
}

struct LossGradients {
  int64_t reduction;
  int64_t ignored_target;

  cuda::Classes classes(const at::Tensor& targets) const {
    return {source<int64_t>(targets), ignored_target, static_cast<cuda::Reduction>(reduction)};
  }

  lazy::LossTerms terms(const at::Tensor& logits, const at::Tensor& targets,
                        const at::Tensor& moments, const at::Tensor& gradient) const {
    const int64_t rows = logits.size(0);
    const auto column = [&](const at::Tensor& vector, int64_t stride, int64_t first) {
      return strided(vector, {rows, 1}, {stride, 1}, first);
    };
    return {logits,
            targets,
            ignored_target,
            column(moments, 2, 0),
            column(moments, 2, 1),
            column(gradient, reduction == at::Reduction::None ? 1 : 0, 0),
            reduction == at::Reduction::Mean ? column(moments, 0, 2 * rows) : at::Tensor()};
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) {
      return backward.differentiate({backward.saved[kLogits]}, [&](const Tensors& in) {
        return Tensors{
            at::cross_entropy_loss(in[0], backward.saved[kTargets], {}, reduction, ignored_target)};
      });
    }
    const at::Tensor& logits = backward.saved[kLogits];
    const at::Tensor targets = for_kernel(backward.saved[kTargets]);
    const at::Tensor moments = for_kernel(backward.saved[kMoments]);
    const at::Tensor gradient = for_kernel(backward.gradients[0]);
    const c10::ScalarType wanted = backward.gradient_dtype_of(0);
    const c10::ScalarType dtype =
        logits.scalar_type() == c10::kHalf ? wanted : logits.scalar_type();
    at::Tensor result;
    if (dtype == c10::kFloat)
      result = lazy::record_loss_gradient(terms(logits, targets, moments, gradient));
    if (result.defined()) return {result};
    result = uninitialised(logits.device(), logits.sizes(), dtype);
    read_rows(logits, [&](const at::Tensor& rows) {
      run_task(cuda::CrossEntropyBackward{rows_of(rows, rows.size(1)), typed_source(rows),
                                          classes(targets), source<float>(moments),
                                          source<float>(gradient), typed_target(result)},
               rows.device());
    });
    return {handed_over(result, wanted)};
  }
};

}  // namespace

bool CrossEntropy::suits_kernel() const {
  return may_use_kernels({logits, targets}) && element_of(logits.scalar_type()) &&
         as_stored(logits).scalar_type() != c10::kFloat && logits.dim() == 2 &&
         logits.size(1) <= cuda::kLongestSide && targets.scalar_type() == c10::kLong &&
         targets.dim() == 1 && targets.size(0) == logits.size(0) && reduction >= 0 &&
         reduction < at::Reduction::END;
}

at::Tensor CrossEntropy::run() const {
  const c10::Device device = logits.device();
  const at::Tensor stored = as_stored(logits);
  const c10::ScalarType short_dtype = stored.scalar_type();
  // ATen does not save the logits, so a job is free to write to them before the backward pass. That
  // leaves a backing as it is, and a pending copy costs nothing until it does.
  at::Tensor narrowed;
  if (!stored.is_same(logits)) {
    narrowed = values_of(logits, short_dtype, c10::MemoryFormat::Contiguous);
  } else if (needs_history(logits)) {
    narrowed = lazy::record_copy(logits, short_dtype, c10::MemoryFormat::Contiguous);
  }
  const at::Tensor indices = for_kernel(targets);
  const cuda::Shape shape = rows_of(logits, logits.size(1));
  const at::Tensor kept = needs_history(logits) && !narrowed.defined()
                              ? uninitialised(device, logits.sizes(), short_dtype)
                              : at::Tensor();
  const at::Tensor moments = uninitialised(device, {2 * shape.rows + 1}, c10::kFloat);
  const at::Tensor losses = uninitialised(device, {shape.rows}, c10::kFloat);
  at::Tensor output =
      reduction == at::Reduction::None ? losses : uninitialised(device, {}, c10::kFloat);
  const LossGradients formula{reduction, ignored_target};
  read_rows(narrowed.defined() ? narrowed : logits, [&](const at::Tensor& rows) {
    run_task(cuda::CrossEntropy{shape,
                                typed_source(rows),
                                formula.classes(indices),
                                {target(kept), *element_of(short_dtype)},
                                target<float>(moments),
                                target<float>(losses),
                                target<float>(output)},
             device);
  });
  if (needs_history(logits)) {
    record_backward("DropcastCrossEntropyBackward", logits, output,
                    {narrowed.defined() ? narrowed : kept, indices, moments}, formula);
  }
  return output;
}

}  // namespace dropcast
