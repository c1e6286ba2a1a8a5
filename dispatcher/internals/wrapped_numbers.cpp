#include "dispatcher/internals/wrapped_numbers.h"

#include "dispatcher/internals/tracing.h"
#include "kernels/raw_tensor.h"

namespace dropcast::internals {

std::optional<double> value_of_number(const at::Tensor& tensor) {
  if (!tensor.unsafeGetTensorImpl()->is_wrapped_number()) return std::nullopt;
  if (!kernels::only_ordinary(tensor.key_set())) {
    const bool is_wrapped = tensor.key_set().has(c10::DispatchKey::FuncTorchGradWrapper);
    if (!is_wrapped || tensor.is_complex() || is_tracing()) return std::nullopt;
    const WithoutModes unseen;
    return tensor.item().toDouble();
  }
  if (!tensor.is_cpu()) return std::nullopt;
  const void* const value = tensor.const_data_ptr();
  if (tensor.scalar_type() == c10::kDouble) return *static_cast<const double*>(value);
  if (tensor.scalar_type() == c10::kLong) return *static_cast<const int64_t*>(value);
  return std::nullopt;
}

}  // namespace dropcast::internals
