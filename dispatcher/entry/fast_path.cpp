#include "dispatcher/entry/fast_path.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/internals/wrapped_numbers.h"
#include "dispatcher/rules/site_rules.h"
#include "dispatcher/state/options.h"

namespace dropcast {
namespace {

c10::DeviceType device_among(c10::DispatchKeySet keys) {
  return keys.has_backend(c10::BackendComponent::CUDABit) ? c10::kCUDA : c10::kCPU;
}

}  // namespace

void FastPath::add_unusual(const at::Tensor& tensor) {
  const bool is_readable = kernels::only_ordinary(tensor.key_set());
  const auto number = is_readable ? internals::value_of_number(tensor) : std::nullopt;
  const bool is_dividend = arguments_ == 1 && plan_.policy.has(kDivides);
  if (number && !is_dividend) {
    numbers_.push_back({.value = *number, .is_operand = true});
  } else {
    has_other_kind_ = true;
  }
}

void FastPath::add(const at::ITensorListRef& tensors) {
  for (const at::Tensor& tensor : tensors) add(tensor);
}

// Inside a Function's forward the need for a gradient is passed on by a mark, and inside an
// optimizer's step it shows that the closure is running.
bool FastPath::is_tracked() const {
  return c10::GradMode::is_enabled() ? inside_optimizer_step()
                                     : internals::inside_function_forward();
}

bool FastPath::is_ruled(c10::DispatchKeySet keys) const {
  return is_at_ruled_site(plan_, has_16bit(), device_among(keys));
}

bool FastPath::is_elementary() const {
  const Policy& policy = plan_.policy;
  return policy.form == Form::plain && policy.rule != Rule::fp32 && !policy.has(kStoresScalar) &&
         !policy.has(kScatters) && !has_other_kind_;
}

Context FastPath::context_on(c10::DeviceType device, c10::DispatchKeySet keys) const {
  return current_context(device, keys, !thread_.excluded().has(internals::native_key(device)));
}

// Integer and complex tensors are not elementary.
ElementwiseFacts FastPath::facts_in(Phase phase, Dtype dtype) const {
  const auto misfits = [&](Number number) { return is_misfit(number, plan_.policy, dtype); };
  const RangeFacts range{bounds_, numbers_, dropout_rate_};
  return {.phase = phase,
          .has_lowered = true,
          .has_misfit_number = std::ranges::any_of(numbers_, misfits),
          .may_leave_range = may_leave_range(plan_.policy, dtype, range),
          .additions = std::max(additions_after(plan_.policy, bounds_.tensors, bounds_.largest - 1),
                                additions_to_cover(plan_.policy, dtype, range))};
}

FastPath::Verdict FastPath::verdict_to_mark(const ElementwiseFacts& facts, Dtype dtype,
                                            const at::Tensor* written) {
  additions_ = facts.additions;
  const bool grows_a_base =
      dtype == Dtype::Half && additions_ > 0 && written != nullptr && written->is_view();
  return grows_a_base ? Verdict::slow_path : Verdict::run_and_mark;
}

FastPath::Verdict FastPath::verdict_on_stand_ins(c10::DispatchKeySet keys,
                                                 const at::Tensor* written) {
  if (has_16bit() || plan_.reads_originals) return Verdict::slow_path;
  // A write that is not marked must take the marks away.
  const Verdict unmarked = written == nullptr ? Verdict::run : Verdict::slow_path;
  const c10::DeviceType device = device_among(keys);
  if (has_other_wide_ || plan_.policy.rule == Rule::fp32 || !thread_mode(thread_).serves(device) ||
      !wants_fp32_outputs()) {
    return unmarked;
  }
  if (!is_elementary()) return Verdict::slow_path;
  const auto [phase, target] = context_on(device, keys);
  const ElementwiseFacts facts = facts_in(phase, target);
  return stands_in_too(facts) ? verdict_to_mark(facts, target, written) : unmarked;
}

FastPath::Verdict FastPath::verdict_on_16bit(c10::DispatchKeySet keys, const at::Tensor* written) {
  const Policy& policy = plan_.policy;
  if (!is_elementary()) return Verdict::slow_path;
  const Dtype dtype = stored_.result();
  if (stored_.all().mixed()) {
    const bool gives_fp32 =
        policy.has(kMixesNatively) && written == nullptr && dtype == Dtype::Float;
    return gives_fp32 ? Verdict::run : Verdict::slow_path;
  }
  if (!has_lowered_) return Verdict::run;

  const c10::DeviceType device = device_among(keys);
  if (!thread_mode(thread_).serves(device)) return Verdict::slow_path;
  const Phase phase = context_on(device, keys).phase;
  if (phase == Phase::backward) return Verdict::run;
  const ElementwiseFacts facts = facts_in(phase, dtype);
  return needs_fp32(facts) || has_own_16bit_ ? Verdict::slow_path
                                             : verdict_to_mark(facts, dtype, written);
}

[[gnu::flatten]] bool run_by_fast_path(const c10::OperatorHandle& op, const Plan& plan,
                                       c10::DispatchKeySet keys, Stack& stack) {
  if (!plan.is_arithmetic) return false;
  c10::impl::PODLocalDispatchKeySet& thread = internals::thread_keys();
  FastPath fast_path(plan, thread);
  const c10::IValue* const arguments = &stack[stack.size() - plan.argument_count];
  for (const Slot& slot : plan.tensors) {
    const c10::IValue& argument = arguments[slot.index];
    if (argument.isList()) return false;
    if (argument.isTensor()) fast_path.add(argument.toTensor());
  }
  if (fast_path.has_16bit() || fast_path.verdict(keys, nullptr) != FastPath::Verdict::run)
    return false;
  const c10::DispatchKeySet skipped = fast_path.skipped();
  const internals::Excluding guard(thread, skipped);
  op.redispatchBoxed(keys - skipped, &stack);
  fast_path.count_call();
  return true;
}

}  // namespace dropcast
