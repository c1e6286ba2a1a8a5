// Whether the running operators are being recorded into a program.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include <algorithm>

#include "dispatcher/torch/python_class.h"
#include "dispatcher/torch/thread_keys.h"

namespace dropcast::internals {

// torch.export has no flag below Python, but it is alone in running fake tensors with both oneDNN
// and NNPACK switched off. torch.compile, which should trace the casts, leaves them on.
inline bool is_exporting(c10::DispatchKeySet keys) {
  const c10::impl::PODLocalDispatchKeySet& thread = thread_keys();
  if ((thread.included() - thread.excluded()).has(c10::DispatchKey::Tracer)) return true;
  return keys.has(c10::DispatchKey::Python) && !at::globalContext().userEnabledMkldnn() &&
         !at::globalContext().userEnabledNNPACK();
}

inline bool is_running_fake_tensors() {
  return c10::impl::TorchDispatchModeTLS::get_mode(c10::impl::TorchDispatchModeKey::FAKE)
      .has_value();
}

inline bool is_tracing() {
  return is_running_fake_tensors() || thread_keys().included().has(c10::DispatchKey::Tracer) ||
         c10::impl::TorchDispatchModeTLS::get_mode(c10::impl::TorchDispatchModeKey::PROXY);
}

// Whether a backward pass from these seeds belongs to vmap or torch.func.
inline bool is_transformed(at::TensorList seeds) {
  using Key = c10::DispatchKey;
  const c10::DispatchKeySet modes = thread_keys().included();
  return modes.has(Key::FuncTorchDynamicLayerFrontMode) || modes.has(Key::VmapMode) ||
         std::any_of(seeds.begin(), seeds.end(),
                     [](const at::Tensor& seed) { return seed.key_set().has(Key::Batched); });
}

// Whether a compiler is tracing the tensor in place of a plain one.
inline bool is_traced_as_plain(const at::Tensor& tensor) {
  const std::string_view kind = python_class_of(tensor);
  return (kind == "FunctionalTensor" || kind == "FakeTensor") && !is_transformed({}) &&
         tensor.layout() == c10::kStrided && !tensor._fw_grad(0).defined();
}

// Dispatch modes may be looking on, but nothing traces or transforms the operators.
inline bool runs_on_real_tensors() {
  return !is_tracing() && !is_transformed({});
}

}  // namespace dropcast::internals
