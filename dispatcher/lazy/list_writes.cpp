#include "dispatcher/lazy/list_writes.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <algorithm>

#include "dispatcher/lazy/engine.h"
#include "dispatcher/plan/stack.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

constexpr c10::DispatchKey kEveryThreadsKey = c10::DispatchKey::BackendSelect;

bool is_written_list(const c10::Argument& argument) {
  return is_written(argument) && argument.type()->kind() == c10::TypeKind::ListType;
}

void announce_and_run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  // The window announces what it leaves to ATen.
  if (!keys.has(kWindowKey)) announce_writes(op.schema(), *stack);
  op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kEveryThreadsKey),
                     stack);
}

void finish_and_run(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack) {
  for (const c10::IValue& argument : torch::jit::last(*stack, op.schema().arguments().size())) {
    visit_tensors(argument, [](const at::Tensor& tensor) {
      if (!storage_of(tensor)) return;
      before_use(storage_of(tensor));
      before_write(storage_of(tensor));
    });
  }
  op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kEveryThreadsKey),
                     stack);
}

}  // namespace

void announce_writes(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> stack) {
  if (!Engine::has_awaited()) return;
  const std::vector<c10::Argument>& arguments = schema.arguments();
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!is_written(arguments[i])) continue;
    visit_tensors(stack[stack.size() - arguments.size() + i], [](const at::Tensor& tensor) {
      if (storage_of(tensor)) before_write(storage_of(tensor));
    });
  }
}

void watch_list_writes() {
  static auto* const aten =
      new torch::Library(torch::Library::IMPL, "aten", kEveryThreadsKey, __FILE__, __LINE__);
  static auto* const collectives =
      new torch::Library(torch::Library::IMPL, "c10d", kEveryThreadsKey, __FILE__, __LINE__);
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    if (name.getNamespace() == "c10d") {
      collectives->impl(c10::toString(name).c_str(),
                        torch::CppFunction::makeFromBoxedFunction<&finish_and_run>());
    }
    const auto op = name.getNamespace() == "aten" ? dispatcher.findSchema(name) : std::nullopt;
    if (op && op->hasKernelForDispatchKey(c10::DispatchKey::CUDA) &&
        !op->hasKernelForDispatchKey(kEveryThreadsKey) &&
        std::ranges::any_of(op->schema().arguments(), is_written_list)) {
      aten->impl(c10::toString(name).c_str(),
                 torch::CppFunction::makeFromBoxedFunction<&announce_and_run>());
    }
  }
}

}  // namespace dropcast::lazy
