#include "dispatcher/rules/running_sums.h"

#include <algorithm>

#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/widen_in_place.h"

namespace dropcast {

using internals::is_lowered;

int additions_after(const Call& call) {
  const Policy& policy = call.plan().policy;
  int terms = 0;
  int longest = 0;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    if (!is_number(tensor)) ++terms;
    if (is_lowered(tensor)) longest = std::max(longest, internals::additions_in(tensor));
  });
  return additions_after(policy, terms, longest);
}

void widen_accumulators(Call& call) {
  if (call.plan().writes_to_out || call.context().phase == Phase::backward) return;
  const bool too_long = additions_after(call) > kMaxShortAdditions;
  bool widened_any = false;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    if (!slot.written || !is_lowered(tensor)) return;
    if (tensor.requires_grad() && tensor.is_leaf() && !tensor.is_view()) {
      internals::widen_parameter(tensor);
      widened_any = true;
    } else if (too_long) {
      widened_any = internals::widen_in_place(tensor) || widened_any;
    }
  });
  if (widened_any) call.survey_again();
}

bool adds_integers(const Call& call) {
  if (!call.plan().policy.has(kAdds)) return false;
  bool found = false;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    found = found || (c10::isIntegralType(tensor.scalar_type(), false) && tensor.dim() > 0);
  });
  return found;
}

}  // namespace dropcast
