// Work that the deferred window may take off the code here. A result has no history, and is
// undefined if the window declines it.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::kernels {

at::Tensor copy_later(const at::Tensor& tensor, c10::ScalarType dtype, c10::MemoryFormat format);

// tensor * scale + shift, rounded once, in the tensor's dtype and layout.
at::Tensor scale_later(const at::Tensor& tensor, const at::Tensor& scale, const at::Tensor& shift);

struct Deferrer {
  bool (*is_open)(const at::Tensor&);
  decltype(&copy_later) copy;
  decltype(&scale_later) scale;
};
// Once, before any operator is intercepted.
void defer_with(const Deferrer& window);

}  // namespace dropcast::kernels
