#include "dispatcher/shortcuts/glance.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/internals/wrapped_numbers.h"
#include "policies/scalars.h"

namespace dropcast {

void Glance::add_unusual(const at::Tensor& tensor) {
  const bool is_readable = kernels::only_ordinary(tensor.key_set());
  if (const auto number = is_readable ? internals::value_of_number(tensor) : std::nullopt) {
    numbers_.push_back(*number);
  } else {
    has_other_kind_ = true;
  }
}

void Glance::add(const at::ITensorListRef& tensors) {
  for (const at::Tensor& tensor : tensors) add(tensor);
}

// Inside a Function's forward the need for a gradient is passed on by a mark, and inside an
// optimizer's step it shows that the closure is running.
bool Glance::is_tracked() const {
  return c10::GradMode::is_enabled() ? inside_optimizer_step()
                                     : internals::inside_function_forward();
}

Glance::Verdict Glance::verdict_on_short(c10::DispatchKeySet keys,
                                         const at::Tensor* written) const {
  const Policy& policy = plan_.policy;
  const bool is_elementary = policy.form == Form::plain && policy.rule != Rule::fp32 &&
                             !policy.has(kStoresScalar) && !policy.has(kScatters) &&
                             !has_other_kind_;
  if (!is_elementary) return Verdict::by_the_rules;
  const Dtype dtype = stored_.result();
  if (stored_.all().mixed()) {
    const bool gives_fp32 =
        policy.has(kMixesNatively) && written == nullptr && dtype == Dtype::Float;
    return gives_fp32 ? Verdict::run : Verdict::by_the_rules;
  }
  if (!has_lowered_) return Verdict::run;

  const c10::DeviceType device =
      keys.has_backend(c10::BackendComponent::CUDABit) ? c10::kCUDA : c10::kCPU;
  if (!thread_setting(thread_).serves(device)) return Verdict::by_the_rules;
  const bool autocast_on = !thread_.excluded().has(internals::native_key(device));
  const Phase phase = current_context(device, keys, autocast_on).phase;
  if (phase == Phase::backward) return Verdict::run;
  const bool numbers_fit = std::all_of(numbers_.begin(), numbers_.end(), [&](double number) {
    return fits(number, dtype) && !(policy.has(kAdds) && is_wide_addend(number));
  });
  const bool stays_lowered = phase == Phase::forward && !has_own_short_ && numbers_fit &&
                             additions() <= kMaxShortAdditions;
  return stays_lowered ? Verdict::run_and_mark : Verdict::by_the_rules;
}

[[gnu::flatten]] bool run_at_a_glance(const c10::OperatorHandle& op, const Plan& plan,
                                      c10::DispatchKeySet keys, Stack& stack) {
  if (!plan.is_arithmetic) return false;
  c10::impl::PODLocalDispatchKeySet& thread = internals::thread_keys();
  Glance glance(plan, thread);
  const c10::IValue* const arguments = &stack[stack.size() - plan.argument_count];
  for (const Slot& slot : plan.tensors) {
    const c10::IValue& argument = arguments[slot.index];
    if (argument.isList()) return false;
    if (argument.isTensor()) glance.add(argument.toTensor());
  }
  if (glance.has_short() || glance.verdict(keys, nullptr) != Glance::Verdict::run) return false;
  const c10::DispatchKeySet skipped = glance.skipped();
  const internals::Excluding guard(thread, skipped);
  op.redispatchBoxed(keys - skipped, &stack);
  glance.count_call();
  return true;
}

}  // namespace dropcast
