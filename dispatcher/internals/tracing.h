// Whether the running operators are being recorded into a program.
#pragma once

#include <ATen/Context.h>
#include <c10/core/impl/TorchDispatchModeTLS.h>

#include "dispatcher/internals/thread_keys.h"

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

}  // namespace dropcast::internals
