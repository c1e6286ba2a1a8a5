// The process's GPUs, as kernels/runtime knows them. Each is opened at its first use.
#pragma once

#include <c10/core/Device.h>
#include <c10/core/Stream.h>

#include <string>

#include "kernels/runtime/encoder.h"

namespace dropcast {

// Null unless the device is a GPU that dropcast's kernels run on.
runtime::Gpu* gpu_of(c10::Device device);
// Why they do not; or else empty. The user is told once for each GPU.
const std::string& problem_on(c10::Device gpu);

// The kernels must run on the stream's device.
runtime::Encoder& encoder_of(c10::Stream stream);

// In the folder that the options name. The first call makes that.
runtime::CodeStore& code_store();
runtime::CodeStore::Counts compile_counts();

}  // namespace dropcast
