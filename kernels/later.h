// Work that the deferred window may take off the code here. A result has no history, and is
// undefined if the window declines it.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include "kernels/cuda/cast.h"

namespace dropcast::kernels {

class DeviceFlag;
struct LayerTensors;

bool may_be_deferred(const at::Tensor& tensor);

// Only one to fp16 can saturate.
at::Tensor copy_later(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format,
                      Overflow overflow = Overflow::infinity);

// A tensor of any size that `stored` backs. Nothing may write to that again.
at::Tensor back_later(const at::Tensor& stored, c10::ScalarType dtype, at::IntArrayRef strides);

// The tensor's elements in its backing, if it has one, and strides can reach them there.
at::Tensor find_backing(const at::Tensor& tensor);

// tensor * scale + shift, rounded once, in the tensor's dtype and layout.
at::Tensor scale_later(const at::Tensor& tensor, const at::Tensor& scale, const at::Tensor& shift);

// tensor * factor, rounded once, in the tensor's layout. The factor has no dimensions.
at::Tensor multiply_later(const at::Tensor& tensor, const at::Tensor& factor,
                          c10::ScalarType dtype);

// In fp32.
at::Tensor sum_columns_later(const at::Tensor& matrix);
// The sums of `cuda::SumSquares`, as a vector. A cheap pending tensor stays pending.
at::Tensor sum_squares_later(const at::Tensor& tensor);
// The largest finite magnitudes of a pending tensor's parts, from the launch that will store it.
at::Tensor maxima_later(const at::Tensor& tensor);

// left @ right + bias, for 16-bit tensors that are in memory.
at::Tensor product_later(const at::Tensor& left, const at::Tensor& right, const at::Tensor& bias);
// Has `keep_finite` follow such a product, or the ReLU that it takes in. False if the layer's one
// result is not such a product.
bool keep_finite_later(const LayerTensors& layer, const DeviceFlag& overflowed);

// What cross-entropy's backward pass has. The statistics and gradients are columns, with one value
// for each row of the logits.
struct LossTerms {
  at::Tensor logits;
  at::Tensor targets;
  int64_t ignored_target;
  at::Tensor maxima;
  at::Tensor log_sums;
  at::Tensor gradients;
  at::Tensor divisor;  // of a mean
};
// The logits' gradient, in fp32.
at::Tensor loss_gradient_later(const LossTerms& loss);

// Hands `read` the tensor's values in memory, with its strides. A pending copy may stay pending, so
// `read` must neither keep nor write them, and must meet no other pending tensor.
using Reader = c10::function_ref<void(const at::Tensor&)>;
void read_values(const at::Tensor& tensor, Reader read);

struct Deferrer {
  bool (*is_open)(const at::Tensor&);
  decltype(&copy_later) copy;
  decltype(&back_later) back;
  decltype(&find_backing) backing;
  decltype(&scale_later) scale;
  decltype(&multiply_later) multiply;
  decltype(&sum_columns_later) sum_columns;
  decltype(&sum_squares_later) sum_squares;
  decltype(&maxima_later) maxima;
  decltype(&product_later) product;
  decltype(&keep_finite_later) keep_finite;
  decltype(&loss_gradient_later) loss_gradient;
  bool (*read_original)(const at::Tensor&, Reader);
};
// Once, before any operator is intercepted.
void defer_with(const Deferrer& window);

}  // namespace dropcast::kernels
