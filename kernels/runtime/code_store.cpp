#include "kernels/runtime/code_store.h"

#include <chrono>
#include <mutex>

namespace dropcast::runtime {

// An entry's contents are the symbol on a line of its own, and then the cubin.
MachineCode CodeStore::code_of(const Kernel& kernel, int architecture) {
  const std::lock_guard lock(mutex_);
  const std::string recipe = recipe_of(kernel, architecture);
  if (const std::optional<std::string> kept = cache_.find(recipe)) {
    ++counts_.loaded;
    const size_t line_end = kept->find('\n');
    return {kept->substr(0, line_end), kept->substr(line_end + 1)};
  }
  const auto start = std::chrono::steady_clock::now();
  MachineCode code = compile(kernel, architecture);
  ++counts_.compiled;
  counts_.compile_seconds +=
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  cache_.put(recipe, code.symbol + '\n' + code.cubin);
  return code;
}

CodeStore::Counts CodeStore::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

DiskCache CodeStore::cache() const {
  const std::lock_guard lock(mutex_);
  return cache_;
}

}  // namespace dropcast::runtime
