// Runs tapes on their devices. Its users hold the window's lock.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <map>
#include <optional>
#include <string>

#include "kernels/runtime/gpu.h"

namespace dropcast::lazy {

class Launcher {
 public:
  // Why generated kernels cannot run on the GPU. Empty if they can. The user is told once.
  const std::string& problem_of(c10::Device gpu);
  runtime::Gpu& gpu_of(c10::Device gpu) { return *gpus_.at(gpu.index()).gpu; }
  const runtime::DiskCache& cache();

  void run(codegen::Tape& tape, c10::Stream stream);

  int64_t launches() const { return launches_; }
  runtime::Gpu::Counts compile_counts() const;

 private:
  struct Attempt {
    std::optional<runtime::Gpu> gpu;
    std::string problem;
  };
  std::optional<runtime::DiskCache> cache_;
  std::map<c10::DeviceIndex, Attempt> gpus_;
  int64_t launches_ = 0;
};

}  // namespace dropcast::lazy
