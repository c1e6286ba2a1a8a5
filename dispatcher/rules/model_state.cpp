#include "dispatcher/rules/model_state.h"

#include "dispatcher/call/operands.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/rules/widening.h"

namespace dropcast {

void widen_state(Call& call) {
  const bool adopts =
      call.plan().policy.has(kAdopts) && !internals::is_lowered(call.argument(0).toTensor());
  if (!adopts && !call.dtypes().is_unsettled) return;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    if (adopts || is_lowered_parameter(tensor)) widen_in_place(tensor, Occasion::assignment);
  });
  call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) { follow_widening(tensor); });
  call.read_dtypes();
}

}  // namespace dropcast
