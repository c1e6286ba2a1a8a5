// CUDA graphs. A replay reads and writes fixed addresses with no operator, so it ends every cached
// copy, and the 16-bit memory that a capture has used is never replaced.
#pragma once

#include <ATen/core/Tensor.h>

#include "dispatcher/call/call.h"

namespace dropcast {

void watch_graphs_and_streams();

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
