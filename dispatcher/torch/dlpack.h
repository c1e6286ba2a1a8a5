// The functions through which Python's bindings hand a tensor's memory to DLPack.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast::internals {

// Has each of them call `action` first.
void call_before_dlpack_exports(void (*action)(const at::Tensor&));

}  // namespace dropcast::internals
