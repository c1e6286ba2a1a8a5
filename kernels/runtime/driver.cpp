#include "kernels/runtime/driver.h"

#include <stdexcept>
#include <string>

namespace dropcast::runtime {

const Driver& driver() {
  static const Driver api;
  return api;
}

void check(int status) {
  if (status == 0) return;
  const char* text = "libcuda.so.1 was not found";
  driver().describe(status, &text);
  throw std::runtime_error(std::string("CUDA error: ") + (text == nullptr ? "unknown" : text));
}

}  // namespace dropcast::runtime
