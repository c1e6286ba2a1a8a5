// Which of PyTorch's kernels a lowered attention gets.
#pragma once

#include <cstdint>

namespace dropcast {

// cuDNN's are the quickest on the GPU, but cost the host more for each call, and far more for each
// new length. With fewer multiplications in its scores, attention goes to the others.
constexpr int64_t kFewestCudnnMultiplications = int64_t{1} << 30;

// From Ampere on, fp32 is fused only if a head's width is a multiple of this. 16 bits are padded.
constexpr int64_t kFp32HeadAlignment = 4;

}  // namespace dropcast
