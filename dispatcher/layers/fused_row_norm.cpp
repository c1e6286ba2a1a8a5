#include "dispatcher/layers/fused_row_norm.h"

#include "dispatcher/lazy/ops/steps.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

struct Normalised {
  at::Tensor output;
  RowNorm::Saved saved;
};

std::optional<Normalised> normalise_rows(const RowNorm& norm) {
  using codegen::Op;
  const at::Tensor input = norm.rows();
  Steps steps;
  if (!steps.take({input, norm.weight, norm.bias})) return std::nullopt;
  Normalised made{{}, {input, norm.weight, {}, {}}};
  auto& [rows, weight, means, inverse_deviations] = made.saved;
  const Layout layout = layout_in(c10::MemoryFormat::Contiguous, rows.sizes());
  if (rows.stride(-1) != 1 || (rows.dim() > 3 && !rows.is_contiguous()))
    rows = steps.formula(Op::copy, {{&rows}}, layout, rows.scalar_type());

  const Dims last = Dims().set(rows.dim() - 1);
  const double share = 1 / static_cast<double>(rows.size(-1));
  at::Tensor step = rows;
  if (norm.centered) {
    means = steps.sums(rows, last, share)[0];
    step = steps.formula(Op::sub, {{&rows}, {&means}, {nullptr, 1}}, layout, c10::kFloat);
  }
  at::Tensor scale = steps.sums(steps.formula(Op::square, {{&step}}, step), last, share)[0];
  scale = steps.formula(Op::add, {{&scale}, {nullptr, norm.epsilon}, {nullptr, 1}}, scale);
  inverse_deviations = steps.formula(Op::rsqrt, {{&scale}}, scale);
  step = steps.formula(Op::mul, {{&step}, {&inverse_deviations}}, layout, c10::kFloat);
  step =
      steps.formula(Op::addcmul, {term_or(norm.bias, 0), {&step}, term_or(weight, 1), {nullptr, 1}},
                    layout, c10::kFloat);
  scale.reset();
  made.output = steps.finish(std::move(step), {rows, means, inverse_deviations});
  return made;
}

}  // namespace

at::Tensor record_row_norm(const RowNorm& norm) {
  const at::Tensor& input = norm.input;
  if (!is_worth_it(input.numel(), kSmallestFusedRowNorm) || !is_open_for_tensor(input) ||
      norm.normalized_shape.size() != 1 || input.dim() >= codegen::kMaxDims ||
      input.numel() > std::numeric_limits<int32_t>::max()) {
    return {};
  }
  const std::optional<Normalised> made = normalise_rows(norm);
  if (!made) return {};
  norm.record_history(made->output, made->saved);
  return made->output;
}

}  // namespace dropcast::lazy
