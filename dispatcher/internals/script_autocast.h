// TorchScript has an autocast pass of its own, which acts whenever the native flag is on. It would
// insert casts by other rules, and refuses binary_cross_entropy.
#pragma once

#include <mutex>

#include "kernels/forks.h"

// Declared here because its header includes the whole compiler.
namespace torch::jit {
bool setAutocastMode(bool value);
bool canFuseOnGPU();
void overrideCanFuseOnGPU(bool value);
}  // namespace torch::jit

namespace dropcast::internals {

// The pass stays off for as long as any holder remains.
inline void hold_script_autocast_off(bool hold) {
  static kernels::ForkSafeMutex mutex;
  static int holders = 0;
  static bool mode_before = true;
  const std::lock_guard lock(mutex);
  if (hold && holders++ == 0) mode_before = torch::jit::setAutocastMode(false);
  if (!hold && --holders == 0) torch::jit::setAutocastMode(mode_before);
}

// TorchScript's fused kernels give their results the strides of their inputs, with no operator.
// Returns the former setting.
inline bool allow_script_fusion(bool allowed) {
  const bool was_allowed = torch::jit::canFuseOnGPU();
  torch::jit::overrideCanFuseOnGPU(allowed);
  return was_allowed;
}

}  // namespace dropcast::internals
