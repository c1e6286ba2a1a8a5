#include "kernels/later.h"

#include <ATen/record_function.h>

#include "kernels/keep_finite.h"
#include "kernels/raw_tensor.h"

namespace dropcast::kernels {
namespace {

Deferrer deferrer{};

}  // namespace

bool may_be_deferred(const at::Tensor& tensor) {
  return deferrer.is_open != nullptr && deferrer.is_open(tensor) && is_plain(tensor);
}

at::Tensor copy_later(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format,
                      Overflow overflow) {
  if (overflow == Overflow::saturate && dtype != c10::kHalf) return {};
  return may_be_deferred(tensor) ? deferrer.copy(tensor, dtype, format, overflow) : at::Tensor();
}

at::Tensor back_later(const at::Tensor& stored, c10::ScalarType dtype, at::IntArrayRef strides) {
  return may_be_deferred(stored) ? deferrer.back(stored, dtype, strides) : at::Tensor();
}

at::Tensor find_backing(const at::Tensor& tensor) {
  return deferrer.backing != nullptr ? deferrer.backing(tensor) : at::Tensor();
}

at::Tensor scale_later(const at::Tensor& tensor, const at::Tensor& scale, const at::Tensor& shift) {
  return may_be_deferred(tensor) ? deferrer.scale(tensor, scale, shift) : at::Tensor();
}

at::Tensor multiply_later(const at::Tensor& tensor, const at::Tensor& factor,
                          c10::ScalarType dtype) {
  return may_be_deferred(tensor) ? deferrer.multiply(tensor, factor, dtype) : at::Tensor();
}

at::Tensor sum_squares_later(const at::Tensor& tensor) {
  return may_be_deferred(tensor) ? deferrer.sum_squares(tensor) : at::Tensor();
}

at::Tensor maxima_later(const at::Tensor& tensor) {
  return may_be_deferred(tensor) ? deferrer.maxima(tensor) : at::Tensor();
}

at::Tensor sum_columns_later(const at::Tensor& matrix) {
  return may_be_deferred(matrix) ? deferrer.sum_columns(matrix) : at::Tensor();
}

// A profile should count the product's operations under its layer.
at::Tensor product_later(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias) {
  return may_be_deferred(left) && !at::hasCallbacks() ? deferrer.product(left, right, bias)
                                                      : at::Tensor();
}

bool keep_finite_later(const LayerTensors& layer, const DeviceFlag& overflowed) {
  return layer.results.size() == 1 && may_be_deferred(layer.results[0]) &&
         deferrer.keep_finite(layer, overflowed);
}

at::Tensor loss_gradient_later(const LossTerms& loss) {
  return may_be_deferred(loss.logits) ? deferrer.loss_gradient(loss) : at::Tensor();
}

void read_values(const at::Tensor& tensor, Reader read) {
  if (deferrer.read_original != nullptr && deferrer.read_original(tensor, read)) return;
  finish(tensor);
  read(tensor);
}

void defer_with(const Deferrer& window) {
  deferrer = window;
}

}  // namespace dropcast::kernels
