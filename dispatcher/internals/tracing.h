// Whether the running operators are being recorded into a program that will run without dropcast.
#pragma once

#include <ATen/Context.h>
#include <ATen/TracerMode.h>

namespace dropcast::internals {

// torch.export has no flag below Python, but it is alone in running fake tensors with both oneDNN
// and NNPACK switched off. torch.compile, which should trace the casts, leaves them on.
inline bool is_exporting(c10::DispatchKeySet keys) {
  if (at::tracer::impl::is_dispatch_enabled()) return true;
  return keys.has(c10::DispatchKey::Python) && !at::globalContext().userEnabledMkldnn() &&
         !at::globalContext().userEnabledNNPACK();
}

}  // namespace dropcast::internals
