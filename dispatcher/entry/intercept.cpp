#include "dispatcher/entry/intercept.h"

#include <algorithm>
#include <optional>

#include "dispatcher/call/skip_reasons.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/entry/fast_path.h"
#include "dispatcher/entry/graphs.h"
#include "dispatcher/entry/python_readers.h"
#include "dispatcher/entry/training_loop.h"
#include "dispatcher/insight/check.h"
#include "dispatcher/insight/counters.h"
#include "dispatcher/layout/channels_last.h"
#include "dispatcher/rules/apply.h"
#include "dispatcher/rules/model_state.h"
#include "dispatcher/rules/site_rules.h"
#include "dispatcher/state/job.h"

namespace dropcast {
namespace {

int64_t largest_argument(const Plan& plan, const Stack& stack) {
  int64_t largest = 0;
  for (const Slot& slot : plan.tensors) {
    visit_tensors(stack[stack.size() - plan.argument_count + slot.index],
                  [&](const at::Tensor& tensor) { largest = std::max(largest, tensor.numel()); });
  }
  return largest;
}

void run_and_count(Call& call) {
  if (call.plan().policy.rule == Rule::lower) hook_python_readers();
  CallCounter counter(call);
  cast_and_run(call);
  counter.finish();
}

[[gnu::noinline]] void run_under_watch(Call& call, c10::DispatchKeySet keys) {
  const CapturedCall captured(call);
  std::optional<check::Watch> watch;
  if (check::is_on() && call.is_served()) watch.emplace(call, keys);
  run_and_count(call);
  if (watch) watch->finish();
  captured.finish();
}

}  // namespace

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  const Plan& plan = plan_for(op);
  const deferred::Offer offer(plan, keys, [&] { return largest_argument(plan, *stack); });
  keys = offer.keys();
  if (run_by_fast_path(op, plan, keys, *stack)) return;
  Call call(op, plan, keys, *stack);
  const Form form = plan.policy.form;
  if (form == Form::region_enter) return training_loop::enter_region(call);
  if (form == Form::region_exit) return training_loop::leave_region(call);
  training_loop::note_call(call);
  if (keys.has(c10::DispatchKey::Python)) note_python_tensor();
  widen_state(call);
  const training_loop::Writes writes(call);

  // Tensors reach NumPy from the CPU, wherever they were cast.
  if (!call.is_served() && !call.dtypes().has_lowered && form != Form::numpy_export) {
    if (plan.policy.rule == Rule::lower) {
      note_skip_reason(call.device() == c10::kCPU ? SkipReason::on_cpu
                                                  : SkipReason::on_other_device);
    }
    return call.run();
  }
  if (Job::knows(Fact::has_site_rules) && call.is_served()) apply_site_rules(call);
  Job::is_on_slow_path() ? run_under_watch(call, keys) : run_and_count(call);
}

}  // namespace dropcast
