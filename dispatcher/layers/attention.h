// PyTorch's fused attention takes only four dimensions, with the last one contiguous. For other
// arguments it stores every score, in fp32.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Those of the result, before any argument is cast. Empty if the dtype makes no difference.
at::DimVector attention_strides_in_fp32(const Call& call);

class AttentionRoute {
 public:
  // Rearranges the arguments of a lowered call, if the fused kernels could then take them.
  explicit AttentionRoute(Call& call);
  // Once they are cast.
  void run(Call& call) const;

 private:
  void attend(Call& call) const;

  bool avoids_cudnn_ = false;
  bool is_rearranged_ = false;
  bool lacks_batch_ = false;
  bool is_fused_only_here_ = false;  // and not in fp32
};

}  // namespace dropcast
