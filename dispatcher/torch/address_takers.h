// The ways for code outside libtorch to learn a tensor's address.
#pragma once

#include <c10/core/Storage.h>

namespace dropcast::internals {

using BeforeTaking = void (*)(const c10::Storage& storage);

// Python's methods. Returns whether all were found; a process without Python has none.
bool watch_python_takers(BeforeTaking before);

// The functions of libtorch's that C++ code calls. Its inline ones meet the storage barrier.
void watch_native_takers(BeforeTaking before);

// Whether the code at this address is neither PyTorch's nor dropcast's.
bool is_foreign_code(const void* address);

}  // namespace dropcast::internals
