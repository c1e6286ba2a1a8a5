#include "dispatcher/precision/lost_rows.h"

#include "dispatcher/launch/launch.h"
#include "dispatcher/precision/errors.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "policies/scaling.h"

namespace dropcast::scaling {

at::Tensor row_sizes(const at::Tensor& tensor) {
  const UnseenOperators unseen;
  return precision::largest_magnitudes(tensor, -1).nan_to_num(0, 0, 0).flatten().to(c10::kDouble);
}

double share_of_lost_rows(const at::Tensor& gradient, const at::Tensor& factor,
                          const at::Tensor& input_row_sizes) {
  if (!may_bypass_dispatcher({gradient, factor}) ||
      gradient.numel() / gradient.size(-1) != input_row_sizes.numel() ||
      is_capturing(current_stream(gradient.device()))) {
    return 0;
  }
  const UnseenOperators unseen;
  const at::Tensor scaled = row_sizes(gradient).mul(factor);
  const at::Tensor terms = scaled.mul(input_row_sizes);
  const at::Tensor lost = terms.mul(scaled.lt(kSmallestScaledRow)).sum();
  return precision::wait_for_numbers(lost.div(terms.sum()).nan_to_num(0))[0];
}

}  // namespace dropcast::scaling
