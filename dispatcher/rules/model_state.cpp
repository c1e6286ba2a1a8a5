#include "dispatcher/rules/model_state.h"

#include "dispatcher/internals/marks.h"
#include "dispatcher/rules/operands.h"
#include "dispatcher/widening.h"

namespace dropcast {

void widen_state(Call& call) {
  const bool adopts =
      call.plan().policy.has(kAdopts) && !internals::is_lowered(call.argument(0).toTensor());
  if (!adopts && !call.survey().is_unsettled) return;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    if (adopts || is_lowered_parameter(tensor)) widen_in_place(tensor, Occasion::assignment);
  });
  call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) { follow_widening(tensor); });
  call.survey_again();
}

}  // namespace dropcast
