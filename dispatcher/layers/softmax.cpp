// Softmax and log-softmax in fp32 arithmetic, over the last dimension of 16-bit values.
#include "dispatcher/lazy/ops/softmax.h"

#include "dispatcher/launch/launch.h"
#include "dispatcher/layers/own_layers.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"

namespace dropcast {
namespace {

// The result is fp32.
at::Tensor softmax_forward(const at::Tensor& input, bool logarithm) {
  const at::Tensor rows = for_kernel(input);
  at::Tensor output = uninitialised(input.device(), input.sizes(), c10::kFloat);
  run_task(cuda::Softmax{rows_of(rows, rows.size(-1)), typed_source(rows), typed_target(output),
                         logarithm},
           input.device());
  return output;
}
Operator<softmax_forward> softmax_op("softmax(Tensor input, bool logarithm) -> Tensor");

at::Tensor softmax_backward(const at::Tensor& given, const at::Tensor& result, bool logarithm,
                            c10::ScalarType dtype) {
  const at::Tensor output = for_kernel(result);
  const at::Tensor gradient = for_kernel(given);
  at::Tensor of_input = uninitialised(output.device(), output.sizes(), dtype);
  run_task(cuda::SoftmaxBackward{rows_of(output, output.size(-1)), typed_source(output),
                                 source(gradient), typed_target(of_input), logarithm},
           output.device());
  return of_input;
}
Operator<softmax_backward> softmax_backward_op(
    "softmax_backward(Tensor gradient, Tensor output, bool logarithm, ScalarType dtype) -> Tensor");

struct SoftmaxGradient {
  bool logarithm;
  Appearance appearance;

  at::Tensor by_aten(const Backward& backward) const {
    const at::Tensor output = backward.as_output(0, backward.saved[0]).to(c10::kFloat);
    const at::Tensor gradient = backward.gradients[0].to(c10::kFloat);
    return logarithm ? gradient.sub(output.exp().mul(gradient.sum(-1, true)))
                     : output.mul(gradient.sub(gradient.mul(output).sum(-1, true)));
  }

  Tensors operator()(const Backward& backward) const {
    if (backward.use_aten || appearance.gradient_dtype == c10::kFloat) return {by_aten(backward)};
    return {appearance.given_to(softmax_backward_op(backward.gradients[0], backward.saved[0],
                                                    logarithm, appearance.gradient_dtype))};
  }
};

bool suits_softmax(const Call& call) {
  const at::Tensor& input = call.input();
  const int64_t dim = call["dim"].toInt();
  return call["dtype"].toOptional<Dtype>().value_or(Dtype::Float) == Dtype::Float &&
         may_use_kernels(input) && element_of(input.scalar_type()) &&
         as_stored(input).scalar_type() != c10::kFloat && input.dim() > 0 &&
         (dim == -1 || dim == input.dim() - 1) && input.size(-1) <= cuda::kLongestSide &&
         !lazy::takes_softmax_of(input, dim);
}

}  // namespace

bool run_softmax(Call& call) {
  if (!suits_softmax(call)) return false;
  const bool logarithm = call.plan().policy.layer == LayerKind::log_softmax;
  const at::Tensor& input = call.input();
  const at::Tensor stored = as_stored(input);
  const at::Tensor output = softmax_op(stored, logarithm);
  if (needs_history(input)) {
    record_backward(logarithm ? "DropcastLogSoftmaxBackward" : "DropcastSoftmaxBackward", input,
                    output, output, SoftmaxGradient{logarithm, {input, stored}});
  }
  call.finish_with(output);
  return true;
}

}  // namespace dropcast
