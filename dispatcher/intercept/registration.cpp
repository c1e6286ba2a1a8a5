#include "dispatcher/intercept/registration.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <stdexcept>

#include "dispatcher/intercept/backward_thread.h"
#include "dispatcher/intercept/graphs.h"
#include "dispatcher/intercept/intercept.h"
#include "dispatcher/intercept/python_patches.h"
#include "dispatcher/intercept/script_scopes.h"
#include "dispatcher/intercept/training_loop.h"
#include "dispatcher/intercept/unboxed.h"
#include "dispatcher/intercept/under_transforms.h"
#include "dispatcher/intercept/views.h"
#include "dispatcher/lazy/ops/recorders.h"
#include "dispatcher/lazy/window.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/replay/hooks.h"
#include "dispatcher/report/exit_report.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/tensors/operator.h"
#include "dispatcher/torch/patches.h"
#include "dispatcher/torch/storage_barrier.h"
#include "dispatcher/torch/thread_keys.h"
#include "policies/lookup.h"

namespace dropcast {
namespace {

using internals::kKey;

class PlanJanitor final : public c10::OpRegistrationListener {
 public:
  void onOperatorRegistered(const c10::OperatorHandle& /*op*/) override {}
  void onOperatorDeregistered(const c10::OperatorHandle& op) override { forget_plan(op); }
};

// Views and factories skip the key at no cost, unless native autocast would then get them.
bool falls_through(const c10::OperatorHandle& op) {
  const OperatorId id =
      OperatorId::parse(op.operator_name().name, op.operator_name().overload_name);
  if (id.space != "aten" || !op.hasSchema() || op.schema().is_mutable() ||
      op.hasKernelForDispatchKey(c10::DispatchKey::AutocastCUDA) ||
      op.hasKernelForDispatchKey(c10::DispatchKey::AutocastCPU) ||
      !op.hasComputedKernelForDispatchKey(c10::DispatchKey::CPU)) {
    return false;
  }
  const Form form = built_in_policy(id).form;
  return form == Form::view || !takes_tensors(op.schema());
}

// Nothing is ever undone: other threads may be inside a kernel at exit.
void take_key() {
  static auto* const any = new torch::Library(torch::Library::IMPL, "_", kKey, __FILE__, __LINE__);
  static auto* const aten =
      new torch::Library(torch::Library::IMPL, "aten", kKey, __FILE__, __LINE__);
  any->fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findOp(name);
    if (op && falls_through(*op) && !has_view_kernel(name)) {
      aten->impl(c10::toString(name).c_str(), torch::CppFunction::makeFallthrough());
    }
  }
  register_unboxed_kernels(*aten);
  register_view_kernels(*aten);
}

void register_kernels() {
  auto& dispatcher = c10::Dispatcher::singleton();
  if (c10::is_privateuse1_backend_registered() ||
      dispatcher.hasBackendFallbackForDispatchKey(kKey)) {
    throw std::runtime_error(
        "the AutocastPrivateUse1 dispatch key belongs to another library (an accelerator plug-in, "
        "or a second copy of dropcast). Run the job without that library to use dropcast");
  }
  take_key();
  register_under_transforms();
  OperatorDefinition::register_all();
  call_in_backward_passes(training_loop::note_own_backward_node);
  // Kept in memory, so that a leak checker sees an owner.
  [[gnu::used]] static const auto* const listener = new c10::RegistrationHandleRAII(
      dispatcher.addRegistrationListener(std::make_unique<PlanJanitor>()));
}

void install_hooks() {
  internals::install_thread_hook(sync_thread);
  patch_python_bindings();
  watch_graphs_and_streams();
  watch_script_scopes();
  keep_backward_passes_on_their_threads();
  training_loop::follow_passes();
  lazy::register_recorders();
  lazy::install();
  replay::install();
  internals::set_listener_for_threads_off(training_loop::note_use_while_off);
  tell_of_missing_patches();
}

}  // namespace

void register_backend() {
  register_kernels();
  install_hooks();
  note_switched_on();
}

void tell_of_missing_patches() {
  for (const std::string_view loss : internals::take_new_losses()) {
    tell_user("this libtorch could not be patched, so " + std::string(loss));
  }
}

}  // namespace dropcast
