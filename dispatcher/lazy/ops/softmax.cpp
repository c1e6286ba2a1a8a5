#include "dispatcher/lazy/ops/softmax.h"

#include "dispatcher/lazy/ops/steps.h"

namespace dropcast::lazy {
namespace {

Dims last_dimension_of(const at::Tensor& rows) {
  return Dims().set(rows.dim() - 1);
}

at::Tensor row_maxima(Steps& steps, const at::Tensor& rows) {
  Sketch made = Summation(rows, last_dimension_of(rows)).sketch_rows(rows, c10::kFloat, 1);
  if (made.value->is<RowSum>()) made.value->as<RowSum>().reduction = codegen::Op::row_max;
  return steps.add(std::move(made));
}

at::Tensor as_rows(Steps& steps, const at::Tensor& tensor) {
  if (tensor.is_contiguous()) return tensor;
  return steps.formula(codegen::Op::copy, {{&tensor}},
                       layout_in(c10::MemoryFormat::Contiguous, tensor.sizes()), c10::kFloat);
}

}  // namespace

bool takes_softmax_of(const at::Tensor& input, int64_t dimension) {
  return input.scalar_type() == c10::kFloat && is_open_for_tensor(input) &&
         is_in_reach(input, input.device()) && input.dim() > 0 && input.dim() < codegen::kMaxDims &&
         dimension_of(dimension, input.dim()) == input.dim() - 1 && input.size(-1) > 1 &&
         codegen::row_fits(input.size(-1)) && is_worth_it(input.numel(), kSmallestFused) &&
         input.numel() <= std::numeric_limits<int32_t>::max();
}

at::Tensor record_softmax(Arguments arguments, bool logarithm) {
  using codegen::Op;
  const at::Tensor& input = arguments[0].toTensor();
  if (arguments[2].toBool() || !takes_softmax_of(input, arguments[1].toInt())) return {};
  Steps steps;
  if (!steps.take(input)) return {};
  const Layout layout = layout_in(c10::MemoryFormat::Contiguous, input.sizes());
  // Each step drops those before it, which are then never stored.
  at::Tensor step = as_rows(steps, input);
  at::Tensor of_rows = row_maxima(steps, step);
  step = steps.formula(Op::sub, {{&step}, {&of_rows}, {nullptr, 1}}, layout, c10::kFloat);
  if (logarithm) {
    of_rows = steps.sums(steps.formula(Op::exp, {{&step}}, step), last_dimension_of(step))[0];
    of_rows = steps.formula(Op::log, {{&of_rows}}, of_rows);
    step = steps.formula(Op::sub, {{&step}, {&of_rows}, {nullptr, 1}}, step);
  } else {
    step = steps.formula(Op::exp, {{&step}}, step);
    of_rows = steps.sums(step, last_dimension_of(step))[0];
    of_rows = steps.formula(Op::reciprocal, {{&of_rows}}, of_rows);
    step = steps.formula(Op::mul, {{&step}, {&of_rows}}, step);
  }
  of_rows.reset();
  return steps.finish(std::move(step));
}

at::Tensor record_softmax_gradient(Arguments arguments, bool logarithm) {
  using codegen::Op;
  const at::Tensor& gradient = arguments[0].toTensor();
  const at::Tensor& output = arguments[1].toTensor();
  if (!takes_softmax_of(output, arguments[2].toInt()) || gradient.sizes() != output.sizes() ||
      gradient.scalar_type() != c10::kFloat || gradient.device() != output.device() ||
      arguments[3].toScalarType() != c10::kFloat) {
    return {};
  }
  Steps steps;
  if (!steps.take({gradient, output})) return {};
  const Layout layout = layout_in(c10::MemoryFormat::Contiguous, output.sizes());
  at::Tensor step = logarithm
                        ? as_rows(steps, gradient)
                        : steps.formula(Op::mul, {{&gradient}, {&output}}, layout, c10::kFloat);
  at::Tensor total = steps.sums(step, last_dimension_of(step))[0];
  at::Tensor shares = logarithm ? steps.formula(Op::exp, {{&output}}, output) : output;
  step = steps.formula(Op::addcmul, {{&step}, {&shares}, {&total}, {nullptr, -1}}, layout,
                       c10::kFloat);
  total.reset();
  shares.reset();
  return steps.finish(std::move(step));
}

}  // namespace dropcast::lazy
