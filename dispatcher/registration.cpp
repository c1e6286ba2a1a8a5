#include "dispatcher/registration.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <list>
#include <stdexcept>

#include "dispatcher/graphs.h"
#include "dispatcher/insight/last_words.h"
#include "dispatcher/intercept.h"
#include "dispatcher/internals/collective_work.h"
#include "dispatcher/internals/python_bindings.h"
#include "dispatcher/internals/thread_keys.h"
#include "dispatcher/own_operators.h"
#include "dispatcher/plan_table.h"
#include "dispatcher/relayout.h"
#include "dispatcher/settings.h"
#include "dispatcher/shortcuts/operators.h"
#include "dispatcher/threads.h"
#include "dispatcher/under_vmap.h"
#include "kernels/history.h"
#include "kernels/key_bits.h"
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
  return form == Form::view || (form != Form::range && !takes_tensors(op.schema()));
}

// Returns the key's library for aten. Nothing is ever undone: other threads may be inside a kernel
// at exit.
torch::Library* take_key(c10::DispatchKey key) {
  static auto& libraries = *new std::list<torch::Library>;
  libraries.emplace_back(torch::Library::IMPL, "_", key, __FILE__, __LINE__)
      .fallback(torch::CppFunction::makeFromBoxedFunction<&intercept>());
  torch::Library& aten =
      libraries.emplace_back(torch::Library::IMPL, "aten", key, __FILE__, __LINE__);
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (const auto op = dispatcher.findOp(name); op && falls_through(*op)) {
      aten.impl(c10::toString(name).c_str(), torch::CppFunction::makeFallthrough());
    }
  }
  return &aten;
}

void register_kernels() {
  auto& dispatcher = c10::Dispatcher::singleton();
  if (c10::is_privateuse1_backend_registered() ||
      dispatcher.hasBackendFallbackForDispatchKey(kKey) ||
      dispatcher.hasBackendFallbackForDispatchKey(internals::kLoweredKey)) {
    throw std::runtime_error(
        "the AutocastPrivateUse1 dispatch key belongs to another library (an accelerator plug-in, "
        "or a second copy of dropcast). Run the job without that library to use dropcast");
  }
  register_shortcuts(*take_key(kKey));
  take_key(internals::kLoweredKey);
  register_under_vmap();
  define_own_operators();
  static auto* const relaid =
      new torch::Library(torch::Library::IMPL, "_", kernels::kRelaidKey, __FILE__, __LINE__);
  relaid->fallback(torch::CppFunction::makeFromBoxedFunction<&intercept_relaid>());
  kernels::call_in_backward_passes([] { notice_backward_pass(); });
  // Kept in memory, so that a leak checker sees an owner.
  [[gnu::used]] static const auto* const listener = new c10::RegistrationHandleRAII(
      dispatcher.addRegistrationListener(std::make_unique<PlanJanitor>()));
}

void install_hooks() {
  if (!internals::install_thread_hook(sync_thread)) {
    tell_user(
        "this libtorch does not announce new threads. Call dropcast.enable() in each thread that "
        "should be cast");
  }
  if (!internals::hook_python_bindings()) {
    tell_user(
        "some of PyTorch's Python bindings could not be hooked. Checkpointing, DataParallel and "
        "DLPack aliases of weights may misbehave");
  }
  if (!watch_graphs_and_streams()) {
    tell_user(
        "this libtorch's CUDA graphs could not be hooked. If the job uses any, set "
        "DROPCAST_CACHE=off");
  }
  if (!internals::watch_collective_groups()) {
    tell_user(
        "this libtorch's process groups could not be hooked. Send only fp32 through "
        "batch_isend_irecv");
  }
}

}  // namespace

void register_backend() {
  // Later calls take no lock, which a fork could catch. One that throws is tried again.
  [[maybe_unused]] static const bool registered = [] {
    register_kernels();
    install_hooks();
    set_process_setting(Setting::dormant());
    note_switched_on();
    return true;
  }();
}

}  // namespace dropcast
