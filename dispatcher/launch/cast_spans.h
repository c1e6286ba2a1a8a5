// Converts runs of memory: many in one launch on CUDA, and through ATen elsewhere.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/ScalarType.h>
#include <c10/util/ArrayRef.h>

#include "kernels/cuda/cast.h"

namespace dropcast {

// Whether the CUDA kernel runs on the device, and knows both dtypes.
bool uses_cuda_kernel(c10::Device device, c10::ScalarType from, c10::ScalarType to);

// Runs on the device's current stream.
void cast_spans(c10::ArrayRef<CastSpan> spans, c10::Device device, c10::ScalarType from,
                c10::ScalarType to, Overflow overflow = Overflow::infinity);

int64_t cuda_kernel_launches();

}  // namespace dropcast
