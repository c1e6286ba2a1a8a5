#include "dispatcher/torch/float_limits.h"

#include <ATen/ops/where.h>

#include <limits>

namespace dropcast {

double largest(c10::ScalarType dtype) {
  switch (dtype) {
    case c10::kHalf:
      return std::numeric_limits<c10::Half>::max();
    case c10::kBFloat16:
      return std::numeric_limits<c10::BFloat16>::max();
    case c10::kFloat:
      return std::numeric_limits<float>::max();
    default:
      return std::numeric_limits<double>::max();
  }
}

at::Tensor saturated(const at::Tensor& tensor, c10::ScalarType dtype) {
  const double limit = largest(dtype);
  if (limit >= largest(tensor.scalar_type())) return tensor;
  return at::where(tensor.isinf(), tensor, tensor.clamp(-limit, limit));
}

}  // namespace dropcast
