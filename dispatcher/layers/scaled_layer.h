// Gives one of dropcast's own layers fp32's range in fp16, forward and backward, within its one
// autograd node. See Note [Scaled operands].
#pragma once

#include "dispatcher/layers/lowering.h"
#include "dispatcher/precision/scaled_half.h"
#include "dispatcher/tensors/history.h"

namespace dropcast {

constexpr const char* kScaledNode = "DropcastScaledLayerBackward";

// From the caches, if they can be. `reader` identifies a linear layer, and is otherwise null.
ScaledHalf scaled_data(const at::Tensor& data, const void* reader, c10::MemoryFormat layout);
ScaledHalf scaled_weight(const at::Tensor& weight, sharded_weights::Copies& uncached);

// But for its bias, the layer must be a multiple of its input and of its weight.
class ScaledLayer {
 public:
  // `inputs` has the job's input, weight and bias.
  ScaledLayer(const Call& call, const Lowering& lowering, at::TensorList inputs,
              sharded_weights::Copies& uncached);

  const at::Tensor& input() const { return input_.values; }
  const at::Tensor& weight() const { return weight_.values; }

  // The job's result, with no history. The bias may be undefined, or else broadcasts over it.
  at::Tensor result_of(const at::Tensor& product, const at::Tensor& bias) const;

  // Takes true gradients and gives true ones. `of_halves` is the formula for fp16 tensors, and has
  // saved the input at this place and the weight at the other.
  Formula around(Formula of_halves, size_t place_of_input = kInput) const;

  // Once the result has that history. Its pass then keeps true gradients, even with dropcast off.
  void mark_node_of(const at::Tensor& result) const;

 private:
  internals::GraphPosition first_node_ = internals::next_node_position();
  const Lowering& lowering_;
  bool is_linear_;
  c10::MemoryFormat layout_;
  ScaledHalf input_;
  ScaledHalf weight_;
};

}  // namespace dropcast
