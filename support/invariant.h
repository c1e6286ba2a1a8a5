// Checks of dropcast's own bookkeeping, kept in release builds.
#pragma once

#include <stdexcept>

// Not one of PyTorch's errors, which the retry might take for a refused dtype.
#define DROPCAST_ASSERT(condition) \
  ((condition)                     \
       ? void()                    \
       : throw std::logic_error("dropcast has a bug: expected " #condition ". Please report it"))
