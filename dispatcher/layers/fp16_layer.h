// Note [The guard]
//
// Suppose that a layer's result reaches 100,000 at step 5,000. fp16 ends at 65,504, so the job
// would get Inf where fp32 is fine. With the guard, that step's result is clipped, and from the
// next step on the layer runs in fp32.
//
// A layer's operands or result can be too large for fp16. Its first calls are tried beforehand, and
// run in fp32 if they overflow. Later calls cannot be, since the host does not wait. So their casts
// saturate, too large a result of finite operands is clipped, and a flag is raised. The job goes on
// with finite numbers, and the layer runs in fp32 from the first call that finds the flag. A linear
// layer also moves if a tried call's gradient does not fit (see precision/lost_rows.h), and any
// layer if a factor or result of its first call is too small throughout.
//
// - One call, one effect: no layer writes to its arguments, and a trial leaves no history and uses
//   up no random numbers. The job's own Inf and NaN are left as they are.
// - What is learnt of one model stays with its parameters. Layers that have none are told apart by
//   the stack of calls that leads to them.
#pragma once

#include <memory>

#include "dispatcher/call/call.h"
#include "dispatcher/layers/lowering.h"
#include "dispatcher/precision/layer_range.h"

namespace dropcast {

// Lives while a layer runs in fp16. It guards a lowered one, and prepares any for its backward
// pass.
class Fp16Layer {
 public:
  Fp16Layer(Call& call, Lowering& lowering);

  // False if the call is to run in fp32 instead. `run_operator` calls `guard`.
  bool run(c10::function_ref<void()> run_operator);
  // The guard then reads the padded casts, so the others need never be stored.
  void follow_padding();
  // Straight after the operator.
  void guard();

 private:
  bool misfits_in_trial(c10::function_ref<void()> run_operator);
  void cast_operands();
  void note_for_backward(internals::GraphPosition first_node, at::TensorList factors) const;

  Call& call_;
  Lowering& lowering_;
  c10::Device device_{c10::kCPU};
  std::shared_ptr<scaling::LayerRange> range_;  // null if it is not guarded
  LayerTensors tensors_;
  bool is_trial_ = false;
  bool was_tried_ = false;
  bool has_overflowed_ = false;
};

}  // namespace dropcast
