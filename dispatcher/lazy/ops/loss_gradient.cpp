#include "dispatcher/lazy/ops/loss_gradient.h"

#include <ATen/ops/arange.h>

#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {

at::Tensor record_loss_gradient(const LossTerms& loss) {
  using codegen::Op;
  constexpr int64_t kLargestWholeFloat = 1 << 24;  // classes are compared as floats
  const at::Tensor& logits = loss.logits;
  if (!may_defer(logits) || !is_worth_it(logits.numel(), kSmallestFusedLoss) ||
      !is_in_reach(logits, logits.device()) || logits.size(1) >= kLargestWholeFloat ||
      loss.ignored_target >= kLargestWholeFloat || loss.ignored_target <= -kLargestWholeFloat) {
    return {};
  }
  const at::Tensor targets = loss.targets.to(c10::kFloat).unsqueeze(1);
  const at::Tensor classes = at::arange(logits.size(1), targets.options());
  Steps steps;
  if (!steps.take(
          {logits, targets, classes, loss.maxima, loss.log_sums, loss.gradients, loss.divisor})) {
    return {};
  }
  const Layout layout = layout_in(c10::MemoryFormat::Contiguous, logits.sizes());
  at::Tensor scale = steps.formula(Op::div, {{&loss.gradients}, term_or(loss.divisor, 1)}, targets);
  at::Tensor mask =
      steps.formula(Op::eq, {{&targets}, {nullptr, static_cast<double>(loss.ignored_target)}},
                    targets, c10::kBool);
  scale = steps.formula(Op::masked_fill, {{&scale}, {&mask}, {nullptr, 0}}, targets);
  mask = steps.formula(Op::eq, {{&classes}, {&targets}}, layout, c10::kBool);

  at::Tensor step =
      steps.formula(Op::sub, {{&logits}, {&loss.maxima}, {nullptr, 1}}, layout, c10::kFloat);
  step = steps.formula(Op::sub, {{&step}, {&loss.log_sums}, {nullptr, 1}}, step);
  step = steps.formula(Op::exp, {{&step}}, step);
  step = steps.formula(Op::sub, {{&step}, {&mask}, {nullptr, 1}}, step);
  step = steps.formula(Op::mul, {{&step}, {&scale}}, step);
  mask.reset();
  return steps.finish(std::move(step));
}

}  // namespace dropcast::lazy
