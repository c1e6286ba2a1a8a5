// Runs tapes on one GPU. A kernel is compiled when it is first needed, and the
// caller waits, so that no result depends on what was cached. It is not thread-safe.
#pragma once

#include <string>
#include <unordered_map>

#include "kernels/codegen/variant.h"
#include "kernels/runtime/disk_cache.h"

namespace dropcast::runtime {

using namespace codegen;

class Gpu {
 public:
  struct Counts {
    int64_t compiled = 0;
    int64_t loaded = 0;  // from the disk
    double compile_seconds = 0;
  };

  // Throws std::runtime_error, with the cause, unless a trial kernel can be loaded.
  Gpu(int index, DiskCache& cache);

  // Whether the thread works in another context of this GPU, such as a green one. That has a
  // default stream of its own, which kernels from here would not follow.
  bool is_in_other_context() const;

  // The tape's dimensions must have been arranged.
  void run(const Tape& tape, void* stream);
  // For a stream of this GPU's own context.
  void wait_for(void* stream) const;

  // How many threads can be resident.
  int64_t thread_capacity() const { return thread_capacity_; }
  const Counts& counts() const { return counts_; }

 private:
  void* kernel_for(const Tape& tape, const Variant& variant);
  void run_whole(const Tape& tape, void* stream);

  DiskCache& cache_;
  int device_ = 0;
  void* context_ = nullptr;
  int architecture_ = 0;
  int64_t thread_capacity_ = 0;
  std::unordered_map<std::string, void*> kernels_;
  std::string key_;  // kept for its capacity
  Counts counts_;
};

}  // namespace dropcast::runtime
