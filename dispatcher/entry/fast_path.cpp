#include "dispatcher/entry/fast_path.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/internals/wrapped_numbers.h"
#include "dispatcher/rules/site_rules.h"

namespace dropcast {
namespace {

c10::DeviceType device_among(c10::DispatchKeySet keys) {
  return keys.has_backend(c10::BackendComponent::CUDABit) ? c10::kCUDA : c10::kCPU;
}

}  // namespace

void FastPath::add_unusual(const at::Tensor& tensor) {
  const bool is_readable = kernels::only_ordinary(tensor.key_set());
  if (const auto number = is_readable ? internals::value_of_number(tensor) : std::nullopt) {
    numbers_.push_back(*number);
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
  return is_at_ruled_site(has_16bit(), device_among(keys));
}

FastPath::Verdict FastPath::verdict_on_16bit(c10::DispatchKeySet keys,
                                             const at::Tensor* written) const {
  const Policy& policy = plan_.policy;
  const bool is_elementary = policy.form == Form::plain && policy.rule != Rule::fp32 &&
                             !policy.has(kStoresScalar) && !policy.has(kScatters) &&
                             !has_other_kind_;
  if (!is_elementary) return Verdict::slow_path;
  const Dtype dtype = stored_.result();
  if (stored_.all().mixed()) {
    const bool gives_fp32 =
        policy.has(kMixesNatively) && written == nullptr && dtype == Dtype::Float;
    return gives_fp32 ? Verdict::run : Verdict::slow_path;
  }
  if (!has_lowered_) return Verdict::run;

  const c10::DeviceType device = device_among(keys);
  if (!thread_mode(thread_).serves(device)) return Verdict::slow_path;
  const bool autocast_on = !thread_.excluded().has(internals::native_key(device));
  const Phase phase = current_context(device, keys, autocast_on).phase;
  if (phase == Phase::backward) return Verdict::run;
  // Integer and complex tensors have been left to the slow path above.
  const ElementwiseFacts facts{
      .phase = phase,
      .has_lowered = true,
      .has_misfit_number = std::any_of(
          numbers_.begin(), numbers_.end(),
          [&](double number) { return is_misfit(number, /*is_operand=*/true, policy, dtype); }),
      .additions = additions()};
  return needs_fp32(facts) || has_own_16bit_ ? Verdict::slow_path : Verdict::run_and_mark;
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
