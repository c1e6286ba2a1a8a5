#pragma once

#include <c10/core/Device.h>
#include <torch/cuda.h>

#include <vector>

#include "tests/cpp/catch.h"

inline bool has_gpu() {
  if (!torch::cuda::is_available()) WARN("the CUDA part is skipped: there is no GPU");
  return torch::cuda::is_available();
}

inline std::vector<c10::Device> test_devices() {
  if (!has_gpu()) return {c10::Device(c10::kCPU)};
  return {c10::Device(c10::kCPU), c10::Device(c10::kCUDA, 0)};
}
