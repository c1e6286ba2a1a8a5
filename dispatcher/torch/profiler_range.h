// Names the work that dropcast adds, in PyTorch's profiler. Names begin with "dropcast::".
#pragma once

#include <ATen/record_function.h>

namespace dropcast {

class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name) {
    if (range_.isActive()) range_.before(name);
  }

 private:
  at::RecordFunction range_{at::RecordScope::FUNCTION};
};

}  // namespace dropcast
