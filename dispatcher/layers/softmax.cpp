#include "dispatcher/layers/softmax.h"

#include "dispatcher/launch/launch.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
namespace {

at::Tensor gradient_by_aten(const Backward& backward, bool logarithm) {
  const at::Tensor output = backward.as_output(0, backward.saved[0]).to(c10::kFloat);
  const at::Tensor gradient = backward.gradients[0].to(c10::kFloat);
  return logarithm ? gradient.sub(output.exp().mul(gradient.sum(-1, true)))
                   : output.mul(gradient.sub(gradient.mul(output).sum(-1, true)));
}

at::Tensor gradient_by_kernel(const Backward& backward, bool logarithm,
                              const Appearance& appearance) {
  const at::Tensor output = for_kernel(backward.saved[0]);
  const at::Tensor gradient = for_kernel(backward.gradients[0]);
  at::Tensor result = uninitialised(output.device(), output.sizes(), appearance.gradient_dtype);
  run_task(cuda::SoftmaxBackward{rows_of(output, output.size(-1)), typed_source(output),
                                 source(gradient), typed_target(result), logarithm},
           output.device());
  return appearance.given_to(result);
}

}  // namespace

bool suits_softmax(const at::Tensor& input, int64_t dimension) {
  return may_use_kernels(input) && element_of(input.scalar_type()) &&
         as_stored(input).scalar_type() != c10::kFloat && input.dim() > 0 &&
         (dimension == -1 || dimension == input.dim() - 1) && input.size(-1) <= cuda::kLongestSide;
}

at::Tensor softmax(const at::Tensor& input, bool logarithm) {
  const at::Tensor rows = for_kernel(as_stored(input));
  at::Tensor output = uninitialised(input.device(), input.sizes(), c10::kFloat);
  run_task(cuda::Softmax{rows_of(rows, rows.size(-1)), typed_source(rows), typed_target(output),
                         logarithm},
           input.device());
  if (needs_history(input)) {
    record_backward(logarithm ? "DropcastLogSoftmaxBackward" : "DropcastSoftmaxBackward", input,
                    output, output,
                    [logarithm, appearance = Appearance(input, rows)](const Backward& backward) {
                      return Tensors{backward.use_aten || appearance.gradient_dtype == c10::kFloat
                                         ? gradient_by_aten(backward, logarithm)
                                         : gradient_by_kernel(backward, logarithm, appearance)};
                    });
  }
  return output;
}

}  // namespace dropcast
