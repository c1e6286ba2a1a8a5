// The ways for Python code to learn a tensor's strides or address without calling an operator.
#pragma once

#include <ATen/core/TensorBase.h>

#include <cstdint>

namespace dropcast::internals {

enum class Reading : uint8_t { of_layout, of_address };
using BeforeReading = void (*)(const at::TensorBase& tensor, Reading reading);

// Has each of them call `before` first. Returns whether all were found; a process without Python
// has none.
bool install_read_barrier(BeforeReading before);

}  // namespace dropcast::internals
