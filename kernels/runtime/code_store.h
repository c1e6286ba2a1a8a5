// Machine code for kernels, from the disk or else from the compiler. The caller waits for it, so
// that no result depends on what was cached. Any thread may use it.
#pragma once

#include <filesystem>
#include <string>

#include "kernels/runtime/compiler.h"
#include "kernels/runtime/disk_cache.h"
#include "support/forks.h"

namespace dropcast::runtime {

// It must last as long as the process.
class CodeStore {
 public:
  struct Counts {
    int64_t compiled = 0;
    int64_t loaded = 0;  // from the disk
    double compile_seconds = 0;
  };

  explicit CodeStore(std::filesystem::path folder) : cache_(std::move(folder)) {}

  MachineCode code_of(const Kernel& kernel, int architecture);

  Counts counts() const;
  // A copy, since other threads may be writing.
  DiskCache cache() const;

 private:
  mutable ForkSafeMutex mutex_;
  DiskCache cache_;
  Counts counts_;
};

}  // namespace dropcast::runtime
