#include "dispatcher/intercept/under_transforms.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/Exception.h>
#include <torch/library.h>

#include <memory>
#include <optional>

#include "dispatcher/autocast/rules.h"
#include "dispatcher/call/call.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/state/thread_mode.h"
#include "dispatcher/torch/errors.h"
#include "policies/lookup.h"

namespace dropcast {
namespace {

// Threads include it inside vmap alone, and it lies above the batching rules.
constexpr c10::DispatchKey kVmapKey = c10::DispatchKey::FuncTorchVmapMode;
// Every transform begins here, and a kernel on it hides the operator from all that lies below.
constexpr c10::DispatchKey kFrontKey = c10::DispatchKey::FuncTorchDynamicLayerFrontMode;

void widen_all(Call& call) {
  call.cast_all(widened(call.dtypes().stored.all().promoted()));
}

class UnderTransform final : public c10::OperatorKernel {
 public:
  UnderTransform(const c10::OperatorHandle& op, c10::DispatchKey key) : key_(key) {
    if (op.hasKernelForDispatchKey(key)) replaced_.emplace(op.getComputedKernelForDispatchKey(key));
  }

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
    if (!thread_mode().is_on()) return pass_on(op, keys, stack);
    const Plan& plan = plan_for(op);
    if (plan.policy.rule == Rule::fp32) {
      Call call(op, plan, keys, *stack);
      if (!names_its_dtype(call) && fp32_rule_widens(call)) widen_all(call);
    }
    const Stack given = *stack;
    try {
      return pass_on(op, keys, stack);
    } catch (const std::exception& error) {
      if (!internals::may_be_about_dtypes(error, /*is_repeatable=*/false)) throw;
    }
    *stack = given;
    {
      Call call(op, plan, keys, *stack);
      widen_all(call);
    }
    pass_on(op, keys, stack);
    count(plan.counts.retried);
  }

 private:
  void pass_on(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) const {
    if (replaced_) return replaced_->callBoxed(op, keys, stack);
    op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key_), stack);
  }

  c10::DispatchKey key_;
  std::optional<c10::SafeKernelFunction> replaced_;
};

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

std::optional<c10::DispatchKey> key_above_its_parts(const c10::OperatorHandle& op) {
  const c10::OperatorName& name = op.operator_name();
  if (!name.name.starts_with("aten::") || op.schema().is_mutable()) return std::nullopt;
  if (op.hasKernelForDispatchKey(kFrontKey) &&
      built_in_policy(OperatorId::parse(name.name, name.overload_name)).rule == Rule::fp32) {
    return kFrontKey;
  }
  if (op.hasKernelForDispatchKey(c10::DispatchKey::FuncTorchBatchedDecomposition)) return kVmapKey;
  return std::nullopt;
}

}  // namespace

void register_under_transforms() {
  static auto* const aten =
      new torch::Library(torch::Library::IMPL, "aten", std::nullopt, __FILE__, __LINE__);
  // Some have a kernel on the key already, and PyTorch warns of replacing it.
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard silenced(&silence);
  const c10::WarningUtils::WarnAlways keeps_the_jobs_warning(true);
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (const auto key = op ? key_above_its_parts(*op) : std::nullopt) {
      auto kernel = std::make_unique<UnderTransform>(*op, *key);
      aten->impl(
          c10::toString(name).c_str(),
          torch::dispatch(*key, torch::CppFunction::makeFromBoxedFunctor(std::move(kernel))));
    }
  }
}

}  // namespace dropcast
