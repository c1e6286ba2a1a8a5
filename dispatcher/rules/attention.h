// PyTorch's fused attention takes only four dimensions, with the last one contiguous. For other
// arguments it stores every score, in fp32.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// A fused kernel saves its arguments, where fp32's plain products save copies. So if a call is
// fused only in 16 bits, it gets copies of the job's lowered tensors, which the job may go on to
// write to.
void copy_attention_arguments(Call& call);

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
