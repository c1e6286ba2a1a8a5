// CUDA graphs. A replay reads and writes fixed addresses with no operator, so it ends every cached
// copy, and the 16-bit memory that a capture has used is never replaced.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/call.h"

namespace dropcast {

// Returns false if libtorch could not be hooked.
bool watch_graphs_and_streams();

// The number of the capture that the device's current stream is part of, or 0.
uint64_t current_capture(c10::Device device);

// Exposes the 16-bit tensors of a call that is being captured.
class CapturedCall {
 public:
  explicit CapturedCall(const Call& call);
  // After the call has run.
  void finish() const;

 private:
  const Call& call_;
  uint64_t capture_;
  std::vector<at::Tensor> arguments_;
};

}  // namespace dropcast
