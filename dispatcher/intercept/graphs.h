// CUDA graphs. A replay reads and writes fixed addresses with no operator. So no storage is backed
// across a capture, and a replay ends every cached copy and all work that rests on the job's
// memory.
#pragma once

#include <ATen/core/Tensor.h>

namespace dropcast {

void watch_graphs_and_streams();

}  // namespace dropcast
