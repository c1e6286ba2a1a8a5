// What updates and clipping ask of their lists of tensors.
#pragma once

#include <ATen/core/Tensor.h>

#include <vector>

#include "dispatcher/weights/weight_cache.h"

namespace dropcast::updates {

// Whether this thread may work on tensors like this one, with no operator to show for it.
bool are_served(const at::Tensor& sample);

// Also false for a subclass, which may want to see its operators.
bool is_float_run(const at::Tensor& tensor, c10::Device device);

void note_writes(const at::Tensor& tensor, int64_t times, weight_cache::Writes& written);

// PyTorch finishes each operator for all tensors before the next, which shows where they overlap.
class Overlaps {
 public:
  // Returns the tensor's address.
  uintptr_t add(const at::Tensor& tensor, bool is_written);
  bool any() &&;

 private:
  struct Run {
    uintptr_t start;
    uintptr_t end;
    bool is_written;
  };
  std::vector<Run> runs_;
};

}  // namespace dropcast::updates
