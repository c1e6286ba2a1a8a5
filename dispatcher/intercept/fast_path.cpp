#include "dispatcher/intercept/fast_path.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/core/GradMode.h>

#include <algorithm>

#include "dispatcher/autocast/site_rules.h"
#include "dispatcher/state/options.h"

namespace dropcast {
namespace {

c10::DeviceType device_among(c10::DispatchKeySet keys) {
  return keys.has_backend(c10::BackendComponent::CUDABit) ? c10::kCUDA : c10::kCPU;
}

}  // namespace

void FastPath::add(const at::ITensorListRef& tensors) {
  for (const at::Tensor& tensor : tensors) add(tensor);
}

bool FastPath::is_ruled(c10::DispatchKeySet keys) const {
  return is_at_ruled_site(plan_, has_16bit(), device_among(keys));
}

bool FastPath::is_rounding_allowed(c10::DispatchKeySet keys) const {
  const c10::DeviceType device = device_among(keys);
  return allows_rounding(
      current_context(device, keys, !thread_.excluded().has(internals::native_key(device))));
}

bool FastPath::suits_16_bits() const {
  const Policy& policy = plan_.policy;
  if (policy.form != Form::plain || policy.rule == Rule::fp32 || policy.has(kStoresScalar) ||
      policy.has(kScatters) || policy.has(kUnlikeAutocast)) {
    return false;
  }
  return !stored_.all().mixed() ||
         (policy.has(kMixesNatively) && !plan_.writes && stored_.result() == Dtype::Float);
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
  for (const uint32_t index : plan.scalars) {
    if (arguments[index].isScalar()) fast_path.add(arguments[index].toScalar());
  }
  if (fast_path.has_16bit() || plan.policy.has(kRounds) || !fast_path.suits(keys)) return false;
  const size_t first = stack.size() - plan.argument_count;
  const c10::DispatchKeySet skipped = fast_path.skipped();
  const internals::Excluding guard(thread, skipped);
  op.redispatchBoxed(keys - skipped, &stack);
  for (size_t i = first; i < stack.size(); ++i) {
    visit_tensors(stack[i], [&](const at::Tensor& result) {
      give_lineage(result, fast_path.lineage(), /*was_written=*/false);
    });
  }
  fast_path.count_call();
  return true;
}

}  // namespace dropcast
