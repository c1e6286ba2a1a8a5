// Addresses travel as integers where they are compared, shifted or copied as bytes.
#pragma once

#include <cstdint>

namespace dropcast {

template <typename T>
T* pointer_to(uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace dropcast
