#include "dispatcher/precision/errors.h"

#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/stack.h>

#include "dispatcher/lazy/window.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/streams.h"

namespace dropcast::precision {
namespace {

// fp32 could not hold the squares of all of its own numbers.
at::Tensor length_of(const at::Tensor& values, at::OptionalIntArrayRef dims = std::nullopt) {
  return at::linalg_vector_norm(values, 2, dims, /*keepdim=*/false, c10::kDouble);
}

at::Tensor share_of(const at::Tensor& part, const at::Tensor& whole) {
  return part.div(whole).nan_to_num_(1).clamp_max_(1);
}

}  // namespace

Errors::Errors(const at::Tensor& got, const at::Tensor& want)
    : want_(want.nan_to_num(0, 0, 0)), gap_(got.sub(want).masked_fill_(want.ne(want_), 0)) {}

at::Tensor Errors::of_whole() const {
  const at::Tensor size = length_of(want_);
  return share_of(length_of(gap_), size).mul_(size.gt(0));
}

at::Tensor Errors::of_spread(int64_t dim) const {
  constexpr double kNoiseOfFp32 = 0x1p-18;
  const auto spread_of = [&](const at::Tensor& values) {
    return length_of(values.sub(values.mean(dim, /*keepdim=*/true)));
  };
  const at::Tensor spread = spread_of(want_);
  return share_of(spread_of(gap_), spread).mul_(spread.gt(length_of(want_).mul_(kNoiseOfFp32)));
}

at::Tensor Errors::of_each_line(int64_t dim) const {
  // Lines of zeros, such as padding, give NaN.
  return length_of(gap_, dim).div_(length_of(want_, dim)).clamp_max_(1).nanmean().nan_to_num_(0);
}

at::Tensor largest_magnitudes(const at::Tensor& tensor, std::optional<int64_t> dim) {
  const auto [least, most] = tensor.aminmax(dim);
  return least.neg().maximum(most);
}

std::vector<double> wait_for_numbers(at::TensorList numbers) {
  const UnseenOperators unseen;
  const OwnWaits no_flush;
  const at::Tensor all = at::stack(numbers).to(c10::kDouble);
  // A blocking copy would raise in a job that has called `set_sync_debug_mode`.
  const at::Tensor copy = all.to(c10::kCPU, c10::kDouble, /*non_blocking=*/true);
  if (all.is_cuda()) StreamEvent(current_stream(all.device())).wait();
  return {copy.const_data_ptr<double>(), copy.const_data_ptr<double>() + copy.numel()};
}

}  // namespace dropcast::precision
