#include "dispatcher/precision/keep_finite.h"

#include <algorithm>
#include <cmath>

#include "dispatcher/launch/launch.h"
#include "dispatcher/torch/float_limits.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {
double largest_in(const at::Tensor& tensor) {
  const UnseenOperators unseen;
  return largest_magnitudes(tensor, std::nullopt).item<double>();
}

at::Tensor largest_magnitudes(const at::Tensor& tensor, std::optional<int64_t> dim) {
  const auto [least, most] = tensor.aminmax(dim);
  return least.neg().maximum(most);
}

// Only a recurrent layer has more tensors than fit, and those are weights.
void keep_finite(const LayerTensors& layer, const DeviceFlag& overflowed) {
  run_task(cuda::KeepFinite{runs_of(layer.operands), runs_of(layer.casts),
                            runs_of(layer.results, /*to_write=*/true), overflowed.on_device()},
           layer.operands[0].device());
}

bool keep_finite(const LayerTensors& layer) {
  const UnseenOperators unseen;
  constexpr double kLimit = cuda::kLargestFp16Result;
  const auto is_too_large = [](const at::Tensor& result) { return largest_in(result) > kLimit; };
  if (std::ranges::any_of(layer.results, is_too_large) && are_finite(layer.operands)) {
    for (const at::Tensor& result : layer.results) result.clamp_(-kLimit, kLimit);
    return true;
  }
  return std::ranges::any_of(
      layer.casts, [](const at::Tensor& cast) { return largest_in(cast) == largest(c10::kHalf); });
}

bool are_finite(at::TensorList tensors) {
  return std::ranges::all_of(
      tensors, [](const at::Tensor& tensor) { return std::isfinite(largest_in(tensor)); });
}

}  // namespace dropcast
