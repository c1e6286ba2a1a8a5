// The operators through which Python guards compiled code. See Note [The guard in compiled code].
#pragma once

#include <torch/library.h>

namespace dropcast {

void define_compiler_ops(torch::Library& library);

}  // namespace dropcast
