#include "kernels/softmax.h"

#include "kernels/autograd.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

at::Tensor gradient_by_aten(const Backward& backward, bool logarithm) {
  const at::Tensor output = backward.as_output(0, backward.saved[0]).to(c10::kFloat);
  const at::Tensor gradient = backward.gradients[0].to(c10::kFloat);
  return logarithm ? gradient.sub(output.exp().mul(gradient.sum(-1, true)))
                   : output.mul(gradient.sub(gradient.mul(output).sum(-1, true)));
}

at::Tensor gradient_by_kernel(const Backward& backward, bool logarithm) {
  const at::Tensor output = for_kernel(backward.saved[0]);
  const at::Tensor gradient = for_kernel(backward.gradients[0]);
  at::Tensor result = uninitialised(output.device(), output.sizes(), backward.dtype_of(0));
  run(cuda::SoftmaxBackward{rows_of(output, output.size(-1)), typed_source(output),
                            source(gradient), typed_target(result), logarithm},
      output.device());
  return result;
}

}  // namespace

bool suits_softmax(const at::Tensor& input, int64_t dimension) {
  return may_use_kernels(input) && element_of(input.scalar_type()) &&
         input.scalar_type() != c10::kFloat && input.dim() > 0 &&
         (dimension == -1 || dimension == input.dim() - 1) && input.size(-1) <= cuda::kLongestSide;
}

at::Tensor softmax(const at::Tensor& input, bool logarithm, c10::ScalarType dtype) {
  const at::Tensor rows = for_kernel(input);
  at::Tensor output = uninitialised(input.device(), input.sizes(), dtype);
  run(cuda::Softmax{rows_of(rows, rows.size(-1)), typed_source(rows), typed_target(output),
                    logarithm},
      input.device());
  if (needs_history(input)) {
    record(logarithm ? "DropcastLogSoftmaxBackward" : "DropcastSoftmaxBackward", input, output,
           output, [logarithm](const Backward& backward) {
             return Tensors{backward.use_aten ? gradient_by_aten(backward, logarithm)
                                              : gradient_by_kernel(backward, logarithm)};
           });
  }
  return output;
}

}  // namespace dropcast::kernels
