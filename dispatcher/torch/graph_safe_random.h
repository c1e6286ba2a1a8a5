// The state from which CUDA's kernels draw random numbers while a graph is being captured.
#pragma once

#include <ATen/core/Generator.h>

namespace dropcast::internals {

// Each replay writes the generator's seed and offset to the two addresses.
struct StateInGraph {
  const void* seed;
  const void* offset;
  uint64_t offset_in_graph;
};

bool has_state_in_graph();

// Moves the generator on by `increment`. The caller holds its lock.
StateInGraph take_state_in_graph(at::Generator& generator, uint64_t increment);

}  // namespace dropcast::internals
