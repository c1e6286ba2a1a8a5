// Tells memory that was allocated before some moment from what has been allocated since.
#pragma once

#include <c10/core/Storage.h>

namespace dropcast::internals {

// Sets that moment. Call it once. It does not start CUDA.
void mark_memory_as_older();

bool is_older_memory(const c10::Storage& storage);

}  // namespace dropcast::internals
