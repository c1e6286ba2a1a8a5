#include "kernels/later.h"

#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

Deferrer deferrer{};

bool may_be_deferred(const at::Tensor& tensor) {
  return deferrer.is_open != nullptr && deferrer.is_open(tensor) && is_plain(tensor);
}

}  // namespace

at::Tensor copy_later(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format) {
  return may_be_deferred(tensor) ? deferrer.copy(tensor, dtype, format) : at::Tensor();
}

at::Tensor scale_later(const at::Tensor& tensor, const at::Tensor& scale, const at::Tensor& shift) {
  return may_be_deferred(tensor) ? deferrer.scale(tensor, scale, shift) : at::Tensor();
}

void defer_with(const Deferrer& window) {
  deferrer = window;
}

}  // namespace dropcast::kernels
