#include "kernels/codegen/known_kernels.h"

#include <mutex>
#include <unordered_map>

#include "kernels/codegen/source.h"
#include "support/forks.h"

namespace dropcast::codegen {

const Kernel& kernel_with_key(const std::string& key, const std::function<KernelText()>& write) {
  struct Known {
    ForkSafeMutex mutex;
    std::unordered_map<std::string, Kernel> kernels;
  };
  static Known& known = *new Known;  // operators still run while statics are destroyed
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.kernels.find(key); found != known.kernels.end()) {
    return found->second;
  }
  auto [name, text] = write();
  // A product and a sum of two operators must round as they would in separate kernels.
  return known.kernels
      .try_emplace(key, std::move(name), kKernelName, std::move(text), Rounding::separate)
      .first->second;
}

}  // namespace dropcast::codegen
