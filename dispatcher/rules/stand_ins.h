// Note [Stand-ins]
//
// With fp32 outputs, the job gets a stand-in for each tensor that would have been lowered: an fp32
// tensor with the same marks. Autograd sees it as any other, so hooks and gradients are fp32's.
//
// A layer's stand-in is a pending widening of its 16-bit result, the original. Fused operators read
// through it, and compute in fp32. Layers, norms and pools get the original itself. Only another
// reader makes the floats. The marks pass on where a lowered tensor would have stayed 16-bit, and
// such a stand-in is rounded for those same readers, whether it is pending or not.
//
// - Aliases stay aliases: the job has only the stand-in's storage, so a write ends the widening.
// - A copy is served only if it is current: an original is sealed, and nothing writes to it.
// - Streams are the window's concern. Where that is closed, both ways are ordinary casts.
#pragma once

#include <optional>

#include "dispatcher/call/call.h"
#include "kernels/autograd.h"

namespace dropcast {

bool is_stand_in(const at::Tensor& tensor);

// Gives the operator lowered tensors for its stand-ins. True if one is auto channels-last.
bool narrow_stand_ins(Call& call, Dtype dtype);
// The same for a layer's other fp32 data too, with saturation. Returns the copies that it made.
kernels::Tensors narrow_operands(Call& call, Dtype dtype);
// Gives the job stand-ins for the lowered results.
void widen_results(Call& call);

// Lives while an operator runs that has stand-ins among its arguments, and is no layer.
class AmongStandIns {
 public:
  explicit AmongStandIns(Call& call);
  void finish();

 private:
  Call& call_;
  bool is_narrowed_ = false;
  bool is_channels_last_ = false;
  std::optional<int> additions_;  // behind the results, if they are stand-ins too
};

}  // namespace dropcast
