#include "dispatcher/scaling/lost_rows.h"

#include "dispatcher/deferred/window.h"
#include "kernels/device.h"
#include "kernels/keep_finite.h"
#include "kernels/launch.h"
#include "kernels/raw_tensor.h"
#include "policies/scaling.h"

namespace dropcast::scaling {

at::Tensor row_sizes(const at::Tensor& tensor) {
  const kernels::UnseenOperators unseen;
  return kernels::largest_magnitudes(tensor, -1).nan_to_num(0, 0, 0).flatten().to(c10::kDouble);
}

bool loses_rows(const at::Tensor& gradient, const at::Tensor& factor,
                const at::Tensor& input_row_sizes) {
  if (!kernels::may_bypass_dispatcher({gradient, factor}) ||
      gradient.numel() / gradient.size(-1) != input_row_sizes.numel() ||
      kernels::is_capturing(kernels::current_stream(gradient.device()))) {
    return false;
  }
  const kernels::UnseenOperators unseen;
  const deferred::OwnWaits no_flush;
  const at::Tensor scaled = row_sizes(gradient).mul(factor);
  const at::Tensor terms = scaled.mul(input_row_sizes);
  const at::Tensor lost = terms.mul(scaled.lt(kSmallestScaledRow)).sum();
  return lost.gt(terms.sum().mul(kLargestLostShare)).item<bool>();
}

}  // namespace dropcast::scaling
