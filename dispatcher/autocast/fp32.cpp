#include <ATen/core/dispatch/Dispatcher.h>

#include "dispatcher/autocast/rules.h"
#include "dispatcher/autocast/solver_inputs.h"
#include "dispatcher/state/job.h"
#include "dispatcher/torch/thread_keys.h"

namespace dropcast {

bool is_left_to_autocast(Call& call) {
  const Plan& plan = call.plan();
  const bool is_unlike = plan.policy.has(kUnlikeAutocast);
  if (plan.is_users || (plan.is_aten && plan.policy.rule != Rule::fp32 && !is_unlike) ||
      !call.context().shows_16_bits) {
    return false;
  }
  const bool has_kernel = call.op().hasKernelForDispatchKey(internals::native_key(call.device()));
  return plan.is_aten ? (!has_kernel || is_unlike) && !Job::knows(Fact::serves_apex) : has_kernel;
}

bool names_its_dtype(const Call& call) {
  return call.plan().dtype_index >= 0 && !call.argument(call.plan().dtype_index).isNone();
}

bool fp32_rule_widens(Call& call) {
  if (!call.dtypes().has_16bit() || call.context().phase == Phase::backward) return false;
  // 16-bit tensors gain nothing from a result that is rounded back into them.
  return (call.context().phase == Phase::forward || is_in_fp32_module(call.device())) &&
         !call.plan().writes;
}

void apply_fp32(Call& call) {
  const Plan& plan = call.plan();
  if (names_its_dtype(call)) return call.run();
  if (!fp32_rule_widens(call)) return apply_promote(call);
  const Promotion& stored = call.dtypes().stored;
  const Dtype dtype = widened(stored.result());
  if (plan.policy.has(kAccumulates) && plan.dtype_index >= 0) {
    call.set_argument(plan.dtype_index, dtype);
  } else if (plan.policy.has(kSolves)) {
    call.replace([&](const Slot& /*slot*/, const at::Tensor& tensor, size_t /*position*/) {
      return widened_with_digits(tensor, dtype);
    });
  } else {
    call.cast_all(dtype);
  }
  call.run();
}

void apply_widest(Call& call) {
  Dtype dtype = widened(call.dtypes().stored.all().promoted());
  const int index = call.plan().dtype_index;
  const Dtype named =
      names_its_dtype(call) ? call.argument(index).toScalarType() : Dtype::Undefined;
  if (named == Dtype::Double) dtype = named;
  const bool too_narrow = is_castable(named) && c10::elementSize(named) < c10::elementSize(dtype);
  if (too_narrow) call.set_argument(index, dtype);
  call.cast_all(dtype);
  call.run();
  if (too_narrow && !call.plan().writes) {
    call.replace_results([&](const at::Tensor& result) { return result.to(named); });
  }
}

}  // namespace dropcast
