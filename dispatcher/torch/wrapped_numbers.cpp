#include "dispatcher/torch/wrapped_numbers.h"

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::internals {

std::optional<double> value_on_host(const at::Tensor& tensor) {
  if (!tensor.is_cpu() || !only_ordinary(tensor.key_set()) || tensor.dim() > 0) {
    return std::nullopt;
  }
  switch (tensor.scalar_type()) {
    case c10::kDouble:
      return *tensor.const_data_ptr<double>();
    case c10::kFloat:
      return *tensor.const_data_ptr<float>();
    case c10::kLong:
      return *tensor.const_data_ptr<int64_t>();
    default:
      return std::nullopt;
  }
}

}  // namespace dropcast::internals
