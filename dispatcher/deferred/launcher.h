// Runs tapes on their devices. Its users hold the window's lock.
#pragma once

#include <c10/core/Storage.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/jit/gpu.h"

namespace dropcast::deferred {

class Launcher {
 public:
  // Why generated kernels cannot run on the GPU. Empty if they can.
  const std::string& problem_of(c10::Device gpu);
  jit::Gpu& gpu_of(c10::Device gpu) { return *gpus_.at(gpu.index()).gpu; }
  const jit::DiskCache& cache();

  struct Use {
    const c10::Storage* storage;
    bool writes;
  };
  // With `may_wait`, a small tape may wait to share a launch, as an optimizer's do.
  void run(jit::Tape& tape, c10::Device device, c10::ArrayRef<Use> uses, bool may_wait);
  bool has_waiting() const { return !waiting_.empty(); }
  void run_waiting();

  int64_t launches() const { return launches_; }
  jit::Gpu::Counts compile_counts() const;

 private:
  bool clashes_with_waiting(c10::ArrayRef<Use> uses) const;

  struct Attempt {
    std::optional<jit::Gpu> gpu;
    std::string problem;
  };
  std::optional<jit::DiskCache> cache_;
  std::map<c10::DeviceIndex, Attempt> gpus_;

  std::vector<jit::Tape> waiting_;
  c10::Device device_of_waiting_{c10::kCUDA};
  std::vector<std::pair<c10::Storage, bool>> held_;  // their memory, and whether they write it
  int64_t launches_ = 0;
};

}  // namespace dropcast::deferred
