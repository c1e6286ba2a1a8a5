#include "dispatcher/entry/under_vmap.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <c10/util/Exception.h>
#include <torch/library.h>

#include <memory>
#include <optional>

#include "dispatcher/call/call.h"
#include "dispatcher/call/plan.h"
#include "dispatcher/internals/errors.h"
#include "dispatcher/rules/rules.h"
#include "dispatcher/state/thread_mode.h"

namespace dropcast {
namespace {

// Threads include it inside vmap alone, and it lies above the batching rules.
constexpr c10::DispatchKey kVmapKey = c10::DispatchKey::FuncTorchVmapMode;

void widen_all(Call& call) {
  call.cast_all(widened(call.dtypes().stored.all().promoted()));
}

class UnderVmap final : public c10::OperatorKernel {
 public:
  explicit UnderVmap(const c10::OperatorHandle& op) {
    if (op.hasKernelForDispatchKey(kVmapKey))
      replaced_.emplace(op.getComputedKernelForDispatchKey(kVmapKey));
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
    op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kVmapKey),
                       stack);
  }

  std::optional<c10::SafeKernelFunction> replaced_;
};

struct Silence final : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

}  // namespace

void register_under_vmap() {
  static auto* const aten =
      new torch::Library(torch::Library::IMPL, "aten", kVmapKey, __FILE__, __LINE__);
  // Attention has a kernel on the key already, and PyTorch warns of replacing it.
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard silenced(&silence);
  const c10::WarningUtils::WarnAlways keeps_the_jobs_warning(true);
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (op && name.name.starts_with("aten::") && !op->schema().is_mutable() &&
        op->hasKernelForDispatchKey(c10::DispatchKey::FuncTorchBatchedDecomposition)) {
      aten->impl(c10::toString(name).c_str(),
                 torch::CppFunction::makeFromBoxedFunctor(std::make_unique<UnderVmap>(*op)));
    }
  }
}

}  // namespace dropcast
