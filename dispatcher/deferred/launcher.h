// Runs tapes on their devices. Its users hold the window's lock.
#pragma once

#include <c10/core/Device.h>

#include <map>
#include <optional>
#include <string>

#include <c10/core/Stream.h>
#include "kernels/jit/gpu.h"

namespace dropcast::deferred {

class Launcher {
 public:
  // Why generated kernels cannot run on the GPU. Empty if they can. The user is told once.
  const std::string& problem_of(c10::Device gpu);
  jit::Gpu& gpu_of(c10::Device gpu) { return *gpus_.at(gpu.index()).gpu; }
  const jit::DiskCache& cache();

  void run(jit::Tape& tape, c10::Stream stream);

  int64_t launches() const { return launches_; }
  jit::Gpu::Counts compile_counts() const;

 private:
  struct Attempt {
    std::optional<jit::Gpu> gpu;
    std::string problem;
  };
  std::optional<jit::DiskCache> cache_;
  std::map<c10::DeviceIndex, Attempt> gpus_;
  int64_t launches_ = 0;
};

}  // namespace dropcast::deferred
