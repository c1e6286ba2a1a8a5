// Runs tapes on their devices. Its users hold the window's lock.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <string>

#include "dispatcher/launch/gpus.h"

namespace dropcast::lazy {

class Launcher {
 public:
  // Why generated kernels cannot run on the GPU. Empty if they can. The user is told once.
  static const std::string& problem_of(c10::Device gpu) { return problem_on(gpu); }
  static runtime::Gpu& gpu_of(c10::Device gpu) { return *dropcast::gpu_of(gpu); }
  static runtime::DiskCache cache() { return code_store().cache(); }
  static runtime::CodeStore::Counts compile_counts() { return dropcast::compile_counts(); }

  // Arranges the tape's dimensions first.
  void run(codegen::Tape& tape, c10::Stream stream);
  // For a stream of a GPU.
  void run(const codegen::PreparedTape& tape, c10::Stream stream);

  int64_t launches() const { return launches_; }

 private:
  int64_t launches_ = 0;
};

}  // namespace dropcast::lazy
