// For work that must draw the same random numbers as other work does.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/Tensor.h>

#include <mutex>

#include "dispatcher/torch/raw_tensor.h"

namespace dropcast {

// Returns the state that the device's generator had. An undefined one changes nothing.
inline at::Tensor exchange_random_state(c10::Device device, const at::Tensor& state) {
  const BareOperators bare;
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::lock_guard lock(generator.mutex());
  at::Tensor previous = generator.get_state();
  if (state.defined()) generator.set_state(state);
  return previous;
}

}  // namespace dropcast
