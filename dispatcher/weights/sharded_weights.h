// FSDP frees a layer's weights between its forward and backward passes, by resizing their storage.
// 16-bit copies that stayed behind would undo half of that saving.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <array>

#include "dispatcher/torch/autograd_state.h"

namespace dropcast::sharded_weights {

// For each use of a weight. Returns whether this thread's previous one had a cached copy, and has
// been freed since.
bool note_use(const at::Tensor& weight, bool is_cached);
void forget_latest_use();

// The uncached copies of one layer's weights.
class Copies {
 public:
  // `factor` is what a scaled copy has been multiplied by.
  void add(const at::Tensor& weight, const at::Tensor& copy, const at::Tensor& factor = {});
  bool empty() const { return copies_.empty(); }
  // Frees their memory. The layer's backward nodes cast them again before they run.
  void free_until_backward(at::TensorList results) const;

 private:
  internals::GraphPosition first_node_ = internals::next_node_position();
  c10::SmallVector<std::array<at::Tensor, 3>, 2> copies_;  // the arguments of `add`
};

}  // namespace dropcast::sharded_weights
