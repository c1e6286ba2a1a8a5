// Casts a layer's operands, and gives the job its results. See Note [Backed storages].
#pragma once

#include <functional>

#include "dispatcher/call/call.h"
#include "dispatcher/layers/layer_dtype.h"
#include "dispatcher/layers/saved_operands.h"
#include "dispatcher/tensors/products.h"
#include "dispatcher/weights/sharded_weights.h"

namespace dropcast {

// A layer's input, from its backing, from the activation cache, or else cast now. `reader`
// identifies the layer. It has no history.
at::Tensor short_values(const at::Tensor& data, Dtype dtype, c10::MemoryFormat layout,
                        const void* reader);

// The same for a kernel that reads it as a matrix.
LoweredArgument short_rows(const at::Tensor& data, Dtype dtype, const void* reader);

// A tensor and its cast, which no cache holds.
LoweredArgument cast_afresh(const at::Tensor& tensor, Dtype dtype);

// A weight or bias, from the weight cache if it can be. It may be undefined.
LoweredArgument short_weight(const at::Tensor& weight, Dtype dtype,
                             sharded_weights::Copies& uncached);

// Whether the operand is a weight, whose copy the weight cache may keep.
bool is_cached_operand(const Call& call, const Slot& slot, const at::Tensor& tensor);

// Tells one linear layer from the next, for the activation cache.
const void* reader_of(const Call& call);

// Whether the layer is to run in fp16 unseen, and the user has not switched scaling off.
bool scales_operands(Call& call, const LayerDtype& choice);

// Lives while one layer, product or convolution runs, whether it is lowered or only repaired.
class Lowering {
 public:
  Lowering(Call& call, LayerDtype choice);

  Dtype dtype() const { return choice_.dtype; }
  bool is_lowered() const { return choice_.lowered; }
  Rung rung() const { return choice_.rung; }
  bool is_channels_last() const { return is_channels_last_; }
  // Whether the job gets fp32 for the 16-bit results.
  bool hides_16_bits() const { return hides_16_bits_; }
  // Whether its operands get factors. See Note [Scaled operands].
  bool scales() const { return scales_operands(call_, choice_); }

  void cast_arguments(sharded_weights::Copies& uncached);

  // That the layer runs in. Call it once for each copy of the input.
  c10::MemoryFormat layout_of_input(const at::Tensor& input) const;
  // The call's input in that layout, with no history.
  at::Tensor short_input(const at::Tensor& input) const;

  void hand_over_results();

  // If it is set, a scaled linear layer's backward pass is checked, and tells it the share of the
  // weight's gradient that one factor would lose.
  std::function<void(double)> on_lost_rows;

 private:
  class Casts;

  at::Tensor hand_over(const at::Tensor& result) const;

  Call& call_;
  LayerDtype choice_;
  bool hides_16_bits_;
  bool is_channels_last_;
  // No 16-bit tensor or gradient of the job's can be one of the layer's own.
  bool is_private_;
  at::DimVector result_strides_;  // where fp32's kernel has other ones than the 16-bit one
  std::optional<SavedOperands> saved_;
};

// How many convolutions have been given their input channels-last.
int64_t channels_last_count();

}  // namespace dropcast
