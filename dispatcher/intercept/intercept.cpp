#include "dispatcher/intercept/intercept.h"

#include <algorithm>
#include <optional>

#include "dispatcher/autocast/apply.h"
#include "dispatcher/autocast/site_rules.h"
#include "dispatcher/autocast/whole_modules.h"
#include "dispatcher/call/descent.h"
#include "dispatcher/intercept/dry_run.h"
#include "dispatcher/intercept/fast_path.h"
#include "dispatcher/intercept/foreign_code.h"
#include "dispatcher/intercept/training_loop.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/plan/skip_reasons.h"
#include "dispatcher/precision/trails.h"
#include "dispatcher/report/check.h"
#include "dispatcher/report/counters.h"
#include "dispatcher/state/job.h"

namespace dropcast {
namespace {

lazy::Glance glance_at(const Plan& plan, const Stack& stack) {
  lazy::Glance glance;
  for (const Slot& slot : plan.tensors) {
    visit_tensors(stack[stack.size() - plan.argument_count + slot.index],
                  [&](const at::Tensor& tensor) { glance.add(tensor); });
  }
  return glance;
}

void run_and_count(Call& call) {
  CallCounter counter(call);
  cast_and_run(call);
  counter.finish();
}

[[gnu::noinline]] void run_under_watch(Call& call, c10::DispatchKeySet keys) {
  if (dry_run::is_under_way()) return cast_and_run(call);
  std::optional<check::Watch> watch;
  if (check::is_on()) watch.emplace(call, keys);
  run_and_count(call);
  if (watch) watch->finish();
}

void serve(Call& call, c10::DispatchKeySet keys) {
  if (!call.is_served()) {
    if (call.plan().policy.rule == Rule::lower) {
      note_skip_reason(call.device() == c10::kCPU ? SkipReason::on_cpu
                                                  : SkipReason::on_other_device);
    }
    return call.run();
  }
  if (Job::knows(Fact::has_site_rules)) apply_site_rules(call);
  Job::is_on_slow_path() ? run_under_watch(call, keys) : run_and_count(call);
}

// A compiler, and a mode that counts operators, get it whole.
bool may_run_by_parts(const Plan& plan, c10::DispatchKeySet keys) {
  return plan.policy.form == Form::whole_module && !plan.writes &&
         !keys.has(c10::DispatchKey::Python) &&
         thread_mode().serves(keys.has_backend(c10::BackendComponent::CUDABit) ? c10::kCUDA
                                                                               : c10::kCPU);
}

void run_call(const c10::OperatorHandle& op, const Plan& plan, c10::DispatchKeySet keys,
              Stack* stack) {
  const lazy::Offer offer(plan, keys, [&] { return glance_at(plan, *stack); });
  keys = offer.keys();
  if (plan.policy.form == Form::scalar_read && training_loop::read_early(op, plan, keys, *stack))
    return;
  if (run_by_fast_path(op, plan, keys, *stack)) return;
  Call call(op, plan, keys, *stack);
  const Form form = plan.policy.form;
  if (form == Form::region_enter) return training_loop::enter_region(call);
  if (form == Form::region_exit) return training_loop::leave_region(call);
  if (Job::is_on_slow_path() && dry_run::is_under_way()) dry_run::admit(call);
  training_loop::note_call(call);
  const training_loop::Writes writes(call);
  if (form == Form::per_index || form == Form::collective) return serve(call, keys);
  const Lineage lineage = lineage_of_results(call);
  serve(call, keys);
  call.visit_results([&](const at::Tensor& result) {
    // A template's operator may hand back its other argument.
    if (form != Form::like)
      give_lineage(result, call.gives_layers_lineage() ? Lineage::layer : lineage, plan.writes);
  });
}

}  // namespace

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  watch_addresses();  // a preloaded library with no package has no earlier chance
  const Plan& plan = plan_for(op);
  if (may_run_by_parts(plan, keys) && run_module_by_parts(plan, *stack)) return;
  if (!precision::has_open_trails()) return run_call(op, plan, keys, stack);
  precision::follow_trails(op, plan, *stack, [&] { run_call(op, plan, keys, stack); });
}

}  // namespace dropcast
