#include "dispatcher/intercept.h"

#include <c10/core/GradMode.h>

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/graphs.h"
#include "dispatcher/insight/check.h"
#include "dispatcher/insight/counters.h"
#include "dispatcher/insight/line_rules.h"
#include "dispatcher/insight/obstacles.h"
#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/errors.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/plan_table.h"
#include "dispatcher/relayout.h"
#include "dispatcher/rules/fused.h"
#include "dispatcher/rules/model_state.h"
#include "dispatcher/rules/operands.h"
#include "dispatcher/rules/rules.h"
#include "dispatcher/rules/running_sums.h"
#include "dispatcher/rules/scattered_sums.h"
#include "dispatcher/scaling/ranks.h"
#include "dispatcher/scaling/scaler.h"
#include "dispatcher/scaling/steps.h"
#include "dispatcher/shortcuts/glance.h"
#include "dispatcher/thread_setting.h"

namespace dropcast {
namespace {

const void* region_of(const c10::IValue& handle) {
  return handle.isObject() ? handle.internalToPointer() : nullptr;
}

// An optimizer may write through raw pointers, so its step expires the trainable weights. Doing
// that at the start as well frees their copies before the step needs its own memory.
void follow_region(Call& call, const Stack& stack) {
  if (call.plan().policy.form == Form::region_exit) {
    if (is_step_region(region_of(call.argument(0)))) leave_step();
    return call.run();
  }
  const std::string optimizer(optimizer_of(call.argument(0).toStringRef()));
  call.run();
  if (optimizer.empty()) return;
  if (!inside_optimizer_step()) {
    scaling::begin_step(optimizer);
    enter_step(region_of(stack.back()), [] {
      scaling::end_step();
      weight_cache::expire_trainable();
    });
  }
  weight_cache::expire_trainable();
}

void follow_training_loop(const Call& call) {
  const Policy& policy = call.plan().policy;
  if (policy.has(kIsGradScaler)) scaling::note_own_scaler(true);
  if (policy.form == Form::collective) scaling::note_collective(call);
  if (!notice_backward_pass() && inside_optimizer_step() && c10::GradMode::is_enabled()) {
    call.visit([](const Slot& /*slot*/, const at::Tensor& tensor) {
      if (tensor.requires_grad()) note_closure_running();
    });
  }
}

// Whether a dtype can be cast here, or can make the call fail.
bool dtypes_matter(const Call& call) {
  const Survey& survey = call.survey();
  const bool double_meets_named_dtype =
      survey.stored.all().has(Dtype::Double) && call.plan().dtype_index >= 0;
  return call.plan().policy.rule == Rule::lower || survey.has_short() || survey.mixed() ||
         double_meets_named_dtype;
}

// A third party's autocast kernel casts fp32 too, and so do our own kernels. A range has no tensor
// to show its dtype.
bool always_has_rule(const Plan& plan) {
  return !plan.is_aten || plan.policy.form == Form::range || plan.policy.fusion != Fusion::none;
}

// Whether the results would require grad, were this not inside an autograd.Function.
bool stands_for_grad_mode(const Call& call) {
  if (!internals::inside_function_forward() || call.plan().policy.form == Form::like) return false;
  bool found = false;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    found = found || internals::would_need_grad(tensor);
  });
  return found;
}

// A product or multiple of weights is a weight too, as when adapters are merged.
bool makes_weights(const Call& call) {
  const Plan& plan = call.plan();
  if (plan.writes || (!plan.policy.has(kScales) && plan.policy.form != Form::product)) return false;
  bool all = true;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) {
    all = all && (is_number(tensor) || is_made_of_weights(tensor));
  });
  return all;
}

// Where dropcast is off, a lowered tensor gets help only if it meets another dtype or leaves.
bool is_left_to_pytorch(const Call& call) {
  const Policy& policy = call.plan().policy;
  return !call.is_served() && !call.survey().mixed() &&
         (policy.rule != Rule::keep || policy.form == Form::collective);
}

void apply_rule(Call& call) {
  if (is_left_to_pytorch(call)) {
    call.run();
    return call.inherit_marks();
  }
  if (run_fused(call)) return;
  if (call.plan().writes && call.survey().has_lowered) widen_accumulators(call);
  if (run_scattered_sum(call)) return;
  switch (call.plan().policy.rule) {
    case Rule::lower:
      return apply_lower(call);
    case Rule::fp32:
      return apply_fp32(call);
    case Rule::promote:
      return apply_promote(call);
    case Rule::keep:
      return apply_keep(call);
  }
}

bool may_try_again(const Call& call, const std::exception& error) {
  const Plan& plan = call.plan();
  if (plan.policy.form == Form::collective) return false;
  // An aten operator checks dtypes before it writes. One that loops over a list may be half done.
  const bool may_have_written =
      plan.writes && (!plan.is_aten || plan.policy.form == Form::per_index);
  return !may_have_written && internals::may_be_about_dtypes(error, plan.is_repeatable);
}

// No table can know every kernel's dtypes on every device, so a refused call gets a second try in
// full precision. If the job has made a real mistake, that try raises what fp32 would have.
void apply_rule_or_widen(Call& call) {
  const Call::Arguments saved = call.save_arguments();
  try {
    return apply_rule(call);
  } catch (const std::exception& error) {
    if (!may_try_again(call, error)) throw;
  }
  call.restore_arguments(saved);
  apply_widest(call);
  count(call.plan().counts.retried);
}

void cast_and_run(Call& call) {
  const bool spreads_grad = stands_for_grad_mode(call);
  const bool spreads_weights = makes_weights(call);
  Tally tally(call);
  if (dtypes_matter(call)) {
    apply_rule_or_widen(call);
  } else {
    always_has_rule(call.plan()) ? apply_rule(call) : call.run();
  }
  tally.finish();
  if (spreads_weights) call.visit_results(internals::mark_made_of_weights);
  if (spreads_grad) {
    call.visit_results([](const at::Tensor& result) {
      if (result.is_floating_point()) internals::mark_would_need_grad(result);
    });
  }
}

[[gnu::noinline]] void cast_and_run_under_watch(Call& call, c10::DispatchKeySet keys) {
  const CapturedCall captured(call);
  if (call.is_served()) apply_line_rules(call, call.plan().layer_form || dtypes_matter(call));
  std::optional<check::Watch> watch;
  if (check::is_on() && call.is_served()) watch.emplace(call, keys);
  cast_and_run(call);
  if (watch) watch->finish();
  captured.finish();
}

}  // namespace

bool notice_backward_pass() {
  const int pass = internals::backward_pass_id();
  if (pass < 0) return false;
  note_backward_pass(pass);
  weight_cache::note_backward();
  return true;
}

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  const Plan& plan = plan_for(op);
  if (run_at_a_glance(op, plan, keys, *stack)) return;
  Call call(op, plan, keys, *stack);
  const Form form = plan.policy.form;
  if (form == Form::region_enter || form == Form::region_exit) return follow_region(call, *stack);
  follow_training_loop(call);
  if (keys.has(c10::DispatchKey::Python)) note_python_tensor();
  widen_state(call);

  weight_cache::Writes writes(/*finish_later=*/form == Form::collective);
  if (plan.writes) {
    call.visit([&](const Slot& slot, const at::Tensor& tensor) {
      if (!slot.written) return;
      writes.add(tensor);
      scaling::note_write(tensor);
    });
  }

  // Tensors reach NumPy from the CPU, wherever they were cast.
  if (!call.is_served() && !call.survey().has_lowered && form != Form::numpy_export) {
    if (plan.policy.rule == Rule::lower) {
      note_obstacle(call.device() == c10::kCPU ? Obstacle::on_cpu : Obstacle::on_other_device);
    }
    return call.run();
  }
  if (reasons_to_watch.load(std::memory_order_relaxed) == 0) return cast_and_run(call);
  cast_and_run_under_watch(call, keys);
}

}  // namespace dropcast
