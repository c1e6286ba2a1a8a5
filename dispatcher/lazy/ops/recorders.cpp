#include "dispatcher/lazy/ops/recorders.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "dispatcher/lazy/admission.h"
#include "dispatcher/lazy/backing.h"
#include "dispatcher/lazy/copies.h"
#include "dispatcher/lazy/list_writes.h"
#include "dispatcher/lazy/ops/dropout.h"
#include "dispatcher/lazy/ops/gathers.h"
#include "dispatcher/lazy/ops/lists.h"
#include "dispatcher/lazy/ops/reductions.h"
#include "dispatcher/lazy/ops/resampling.h"
#include "dispatcher/lazy/ops/scatters.h"
#include "dispatcher/lazy/ops/shaped.h"
#include "dispatcher/lazy/ops/softmax.h"
#include "dispatcher/lazy/room.h"
#include "dispatcher/plan/plan.h"
#include "dispatcher/plan/stack.h"
#include "dispatcher/tensors/formats.h"
#include "dispatcher/torch/key_bits.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::lazy {
namespace {

void run_below(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  announce_writes(op.schema(), *stack);
  const c10::DispatchKeySet own(kWindowKey);
  const internals::Excluding guard(internals::thread_keys(), own);
  op.redispatchBoxed(keys - own, stack);
}

// No schema says that a sparse tensor or an unsafe view shares the memory of its argument.
bool may_be_alias(const at::Tensor& result, at::TensorList arguments) {
  return !is_plain(result) || std::ranges::any_of(arguments, [&](const at::Tensor& each) {
    return is_same_storage(storage_of(each), storage_of(result));
  });
}

void pass_on(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const Plan& plan = plan_for(op);
  if (!plan.only_reads) return run_below(op, keys, stack);
  const size_t first = stack->size() - plan.argument_count;
  torch::jit::Stack given;
  Tensors copies;
  for (const Slot& slot : plan.tensors) {
    c10::IValue& argument = (*stack)[first + slot.index];
    const at::Tensor copy =
        argument.isTensor() ? temporary_copy_of(argument.toTensor()) : at::Tensor();
    if (!copy.defined()) continue;
    if (copies.empty()) given = torch::jit::Stack(*stack);
    argument = copies.emplace_back(copy);
  }
  run_below(op, keys, stack);
  bool has_alias = false;
  for (size_t i = first; i < stack->size() && !copies.empty(); ++i) {
    visit_tensors((*stack)[i],
                  [&](const at::Tensor& each) { has_alias |= may_be_alias(each, copies); });
  }
  if (!has_alias) return;
  *stack = std::move(given);
  run_below(op, keys, stack);
}

at::Tensor admit_selection(std::optional<Sketch> sketch) {
  if (sketch) sketch->only_selects = true;
  return admit(std::move(sketch));
}

// _to_copy and clone. The memory format is the last argument of both.
at::Tensor record_conversion(Arguments arguments) {
  const at::Tensor& tensor = arguments[0].toTensor();
  const auto format = arguments.back().toOptional<c10::MemoryFormat>();
  c10::ScalarType dtype = tensor.scalar_type();
  if (arguments.size() > 2) {
    dtype = arguments[1].toOptional<c10::ScalarType>().value_or(dtype);
    if (arguments[2].toOptional<c10::Layout>().value_or(c10::kStrided) != c10::kStrided ||
        arguments[3].toOptional<c10::Device>().value_or(tensor.device()) != tensor.device() ||
        arguments[4].toOptional<bool>().value_or(false)) {
      return {};
    }
  }
  std::optional<Sketch> sketch =
      sketch_copy(tensor, dtype, format.value_or(c10::MemoryFormat::Preserve));
  if (!sketch) return {};
  at::Tensor shared = share_backing(tensor, dtype, sketch->layout);
  return shared.defined() ? shared : admit_selection(std::move(sketch));
}

at::Tensor record_single(const Fusing& fusing, Arguments arguments) {
  switch (fusing.row->as) {
    case FusedAs::conversion:
      return record_conversion(arguments);
    case FusedAs::sum:
    case FusedAs::mean:
      return record_sum(arguments, fusing.row->as == FusedAs::mean);
    case FusedAs::norm:
      return record_norm(arguments);
    case FusedAs::variance:
    case FusedAs::deviation:
      return record_variance(arguments, /*takes_root=*/fusing.row->as == FusedAs::deviation);
    case FusedAs::softmax:
    case FusedAs::log_softmax:
      return record_softmax(arguments, fusing.row->as == FusedAs::log_softmax);
    case FusedAs::softmax_gradient:
    case FusedAs::log_softmax_gradient:
      return record_softmax_gradient(arguments, fusing.row->as == FusedAs::log_softmax_gradient);
    case FusedAs::concatenation:
      return admit(sketch_concatenation(arguments));
    case FusedAs::stack:
      return admit(sketch_stack(arguments));
    case FusedAs::padded_slice:
      return admit(sketch_padded_slice(arguments));
    case FusedAs::padded_selection:
      return admit(sketch_padded_selection(arguments));
    case FusedAs::padding:
      return record_padding(arguments);
    case FusedAs::index_select:
      return admit_selection(sketch_index_select(arguments));
    case FusedAs::embedding:
      return admit_selection(sketch_embedding(arguments));
    case FusedAs::indexing:
      return admit_selection(sketch_indexing(arguments));
    case FusedAs::gather:
      return admit_selection(sketch_gather(arguments));
    case FusedAs::index_add:
      return run_index_add(arguments, fusing.is_in_place);
    case FusedAs::scatter_add:
      return run_scatter_add(arguments, fusing.is_in_place);
    case FusedAs::index_put:
      return run_index_put(arguments, fusing.is_in_place);
    case FusedAs::embedding_gradient:
      return run_embedding_gradient(arguments);
    case FusedAs::doubling:
      return record_doubling(arguments);
    case FusedAs::doubling_gradient:
      return record_doubling_gradient(arguments);
    case FusedAs::halving:
      return record_halving(arguments);
    case FusedAs::halving_gradient:
      return record_halving_gradient(arguments);
    case FusedAs::interpolation_gradient:
      return record_interpolation_gradient(arguments);
    default:
      return admit(sketch_elementwise(fusing, arguments, 0));
  }
}

bool is_backed_channels_last(const c10::IValue& argument) {
  if (!argument.isTensor() || argument.toTensor().dim() < 4) return false;
  const at::Tensor backing = permuted_backing_of(argument.toTensor());
  return backing.defined() && backing.stride(1) == 1;
}

// For the operators that walk through memory in its order.
at::Tensor record_channels_last(const Fusing& fusing, Arguments arguments) {
  const c10::ScalarType seen = arguments[0].toTensor().scalar_type();
  c10::SmallVector<c10::IValue, 8> relaid(arguments.begin(), arguments.end());
  for (c10::IValue& argument : relaid) {
    if (!argument.isTensor()) continue;
    const at::Tensor& images = argument.toTensor();
    if (images.suggest_memory_format() != c10::MemoryFormat::Contiguous) return {};
    const bool only_selects = fusing.row->as == FusedAs::doubling;
    argument = values_of(images, only_selects ? stored_dtype_of(images) : images.scalar_type(),
                         channels_innermost(images));
  }
  const at::Tensor result = record_single(fusing, relaid);
  if (!result.defined()) return {};
  return handed_over(result, seen, c10::MemoryFormat::Contiguous);
}

bool record(const Fusing& fusing, Arguments arguments, Results& results) {
  if (fusing.row->as == FusedAs::dropout) {
    auto both = record_dropout(arguments);
    if (!both) return false;
    check_room_for(both->first);
    results = {std::move(both->first), std::move(both->second)};
    return true;
  }
  const bool relays =
      fusing.row->has(kFollowsMemory) && std::ranges::any_of(arguments, is_backed_channels_last);
  at::Tensor result =
      relays ? record_channels_last(fusing, arguments) : record_single(fusing, arguments);
  if (!result.defined()) return false;
  if (!fusing.is_in_place) check_room_for(result);
  results.emplace_back(std::move(result));
  return true;
}

// Such a kernel would be taken for the window's key, before the fallback.
bool has_kernel_for_all_backends(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  return op.hasKernelForDispatchKey(Key::CompositeExplicitAutograd) ||
         op.hasKernelForDispatchKey(Key::CompositeExplicitAutogradNonFunctional);
}

// A composite's gradient comes from its parts, so it must stay one.
bool has_kernel_below_autograd(const c10::OperatorHandle& op) {
  using Key = c10::DispatchKey;
  return op.hasKernelForDispatchKey(Key::CPU) ||
         (op.hasComputedKernelForDispatchKey(Key::CPU) &&
          !op.hasKernelForDispatchKey(Key::CompositeImplicitAutograd));
}

class Recorder final : public c10::OperatorKernel {
 public:
  explicit Recorder(const c10::FunctionSchema& schema)
      : fusing_(schema), argument_count_(schema.arguments().size()) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) {
    Results results;
    const Arguments arguments = torch::jit::last(*stack, argument_count_);
    const auto run_by_aten = [&](torch::jit::Stack& rest) { pass_on(op, keys, &rest); };
    // The parts of an operator may be on another device than it is.
    const bool is_recorded =
        is_open_for(keys) &&
        (fusing_.is_list ? record_list(fusing_, arguments, run_by_aten, results)
                         : record(fusing_, arguments, results));
    if (!is_recorded) return pass_on(op, keys, stack);
    torch::jit::drop(*stack, argument_count_);
    for (c10::IValue& result : results) stack->push_back(std::move(result));
  }

 private:
  Fusing fusing_;
  size_t argument_count_;
};

}  // namespace

void register_recorders() {
  // Never undone: other threads may be inside a kernel at exit.
  static auto* const any =
      new torch::Library(torch::Library::IMPL, "_", kWindowKey, __FILE__, __LINE__);
  static auto* const aten =
      new torch::Library(torch::Library::IMPL, "aten", kWindowKey, __FILE__, __LINE__);
  any->fallback(torch::CppFunction::makeFromBoxedFunction<&pass_on>());
  auto& dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const auto op = dispatcher.findSchema(name);
    if (!op || name.getNamespace() != "aten") continue;
    const Fusing::Way way = Fusing(op->schema()).way;
    if (way == Fusing::Way::itself && has_kernel_below_autograd(*op)) {
      aten->impl(c10::toString(name).c_str(), torch::CppFunction::makeFromBoxedFunctor(
                                                  std::make_unique<Recorder>(op->schema())));
    } else if (way != Fusing::Way::by_parts && !op->schema().is_mutable() &&
               has_kernel_for_all_backends(*op) && takes_tensors(op->schema()) &&
               !op->schema().hasAnyAliasInfo()) {
      aten->impl(c10::toString(name).c_str(),
                 torch::CppFunction::makeFromBoxedFunction<&pass_on>());
    }
  }
}

}  // namespace dropcast::lazy
