// Which of PyTorch's kernels a lowered attention gets.
#pragma once

#include <cstdint>

namespace dropcast {

// cuDNN's are the quickest on the GPU, but cost the host more for each call, and far more for each
// new length. With fewer multiplications in its scores, attention goes to the others.
constexpr int64_t kFewestCudnnMultiplications = int64_t{1} << 30;

}  // namespace dropcast
