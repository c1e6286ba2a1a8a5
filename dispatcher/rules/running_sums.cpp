#include "dispatcher/rules/running_sums.h"

#include <algorithm>

#include "dispatcher/internals/marks.h"
#include "dispatcher/rules/growth.h"
#include "dispatcher/rules/numbers.h"
#include "dispatcher/rules/widening.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/exposed_memory.h"
#include "policies/elementwise.h"

namespace dropcast {

using internals::is_lowered;

namespace {

// `total += term` gives the dtype that `total + term` would, and in fp16 `x.exp_()` that of
// `x.exp()`.
bool outgrows_16_bits(const Call& call, const at::Tensor& total) {
  const Policy& policy = call.plan().policy;
  if (may_leave_range(call, total.scalar_type())) return true;
  if (!policy.has(kAdds) && !policy.has(kScales)) return false;
  // Every replay of a graph adds to a tensor from outside it again, or scales it again.
  const bool is_replayed = current_capture(total.device()) != 0 && !is_exposed(total.storage());
  if (is_replayed || rounds_integers(call)) return true;
  return policy.has(kAdds) &&
         (!is_16bit(call.dtypes().stored.result()) || has_misfit_number(call, total.scalar_type()));
}

}  // namespace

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
    if (slot.written && is_lowered(tensor) && (too_long || outgrows_16_bits(call, tensor))) {
      widened_any = widen_in_place(tensor, Occasion::write) || widened_any;
    }
  });
  if (!widened_any) return;
  call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) { follow_widening(tensor); });
  call.read_dtypes();
}

bool rounds_integers(const Call& call) {
  const bool is_sum = call.plan().policy.has(kAdds);
  bool found = false;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    found =
        found || (slot.is_term && c10::isIntegralType(tensor.scalar_type(), false) &&
                  (call.dtypes().has_lowered ? !is_number(tensor) : is_sum && tensor.dim() > 0));
  });
  return found;
}

}  // namespace dropcast
