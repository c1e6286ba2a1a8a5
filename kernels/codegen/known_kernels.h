// The generated kernels that the process has met.
#pragma once

#include <functional>
#include <string>

#include "kernels/kernel.h"

namespace dropcast::codegen {

struct KernelText {
  std::string name;
  std::string text;
};

// `write` is called only if the key is new. Any thread may ask.
const Kernel& kernel_with_key(const std::string& key, const std::function<KernelText()>& write);

}  // namespace dropcast::codegen
