#include "kernels/cross_entropy.h"

#include <ATen/core/Reduction.h>
#include <ATen/ops/cross_entropy_loss.h>

#include "kernels/autograd.h"
#include "kernels/later.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

enum Saved : uint8_t { kLogits, kTargets };

static_assert(static_cast<int>(cuda::Reduction::mean) == at::Reduction::Mean &&
              static_cast<int>(cuda::Reduction::sum) == at::Reduction::Sum);

struct LossGradients {
  int64_t reduction;
  int64_t ignored_target;

  cuda::Classes classes(const at::Tensor& targets) const {
    return {source<int64_t>(targets), ignored_target, static_cast<cuda::Reduction>(reduction)};
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten) {
      return backward.differentiate({backward.saved[kLogits]}, [&](const Tensors& in) {
        return Tensors{
            at::cross_entropy_loss(in[0], backward.saved[kTargets], {}, reduction, ignored_target)};
      });
    }
    const at::Tensor logits = for_kernel(backward.saved[kLogits]);
    const at::Tensor targets = for_kernel(backward.saved[kTargets]);
    const at::Tensor moments = for_kernel(backward.saved[kMoments]);
    const at::Tensor gradient = for_kernel(backward.gradients[0]);
    const at::Tensor result = uninitialised(logits.device(), logits.sizes(), backward.dtype_of(0));
    run(cuda::CrossEntropyBackward{rows_of(logits, logits.size(1)), typed_source(logits),
                                   classes(targets), source<float>(moments),
                                   source<float>(gradient), typed_target(result)},
        logits.device());
    return {result};
  }
};

}  // namespace

bool CrossEntropy::suits_kernel() const {
  return may_use_kernels({logits, targets}) && element_of(logits.scalar_type()) &&
         logits.dim() == 2 && logits.size(1) <= cuda::kLongestSide &&
         targets.scalar_type() == c10::kLong && targets.dim() == 1 &&
         targets.size(0) == logits.size(0) && reduction >= 0 && reduction < at::Reduction::END;
}

at::Tensor CrossEntropy::run(c10::ScalarType short_dtype) const {
  const c10::Device device = logits.device();
  // Widened logits that are still pending then never need to be stored.
  const at::Tensor narrowed = logits.scalar_type() == short_dtype
                                  ? at::Tensor()
                                  : copy_later(logits, short_dtype, c10::MemoryFormat::Contiguous);
  const at::Tensor rows = for_kernel(narrowed.defined() ? narrowed : logits);
  const at::Tensor indices = for_kernel(targets);
  const cuda::Shape shape = rows_of(rows, rows.size(1));
  // ATen does not save the logits, so a job is free to write to them before the backward pass.
  const at::Tensor kept = needs_history(logits) && !narrowed.defined()
                              ? uninitialised(device, rows.sizes(), short_dtype)
                              : at::Tensor();
  const at::Tensor moments = uninitialised(device, {2 * shape.rows + 1}, c10::kFloat);
  const at::Tensor losses = uninitialised(device, {shape.rows}, c10::kFloat);
  at::Tensor output =
      reduction == at::Reduction::None ? losses : uninitialised(device, {}, c10::kFloat);
  const LossGradients formula{reduction, ignored_target};
  kernels::run(cuda::CrossEntropy{shape,
                                  typed_source(rows),
                                  formula.classes(indices),
                                  {target(kept), *element_of(short_dtype)},
                                  target<float>(moments),
                                  target<float>(losses),
                                  target<float>(output)},
               device);
  if (needs_history(logits)) {
    record("DropcastCrossEntropyBackward", logits, output,
           {narrowed.defined() ? narrowed : kept, indices, moments}, formula);
  }
  return output;
}

}  // namespace dropcast::kernels
