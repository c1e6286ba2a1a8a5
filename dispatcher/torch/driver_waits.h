// Other libraries, such as CuPy, have a CUDA runtime of their own, so PyTorch's imports do not show
// their waits for a whole GPU. Each of those waits reaches the driver through one function.
#pragma once

#include <c10/util/FunctionRef.h>

namespace dropcast::internals {

// For the libraries that look that function up from now on.
void surround_driver_waits(int (*around)(c10::function_ref<int()> wait));

}  // namespace dropcast::internals
