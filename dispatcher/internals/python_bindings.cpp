#include "dispatcher/internals/python_bindings.h"

#include <ATen/DLConvertor.h>
#include <ATen/SavedTensorHooks.h>
#include <ATen/ScalarOps.h>

#include <array>
#include <string>

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/internals/autograd_state.h"
#include "dispatcher/internals/import_slots.h"
#include "dispatcher/internals/thread_keys.h"
#include "dispatcher/phase.h"
#include "dispatcher/threads.h"
#include "dispatcher/widening.h"
#include "kernels/layout.h"
#include "policies/scalars.h"

// Declared here because its header, custom_function.h, takes long to compile.
namespace torch::autograd {
void check_variable_result(const at::TensorBase& original, const at::TensorBase& result,
                           const std::string& hook_name);
}

namespace dropcast::internals {
namespace {

// A new thread can enter torch.autocast before its first operator, as DataParallel's workers do.
// The scope would read, and later restore, the defaults of a thread that is off.
bool is_autocast_enabled(c10::DeviceType device) {
  sync_thread();
  return device != c10::kIPU && at::autocast::is_autocast_enabled(device);  // see kLoweredKey
}

c10::ScalarType get_autocast_dtype(c10::DeviceType device) {
  sync_thread();
  return at::autocast::get_autocast_dtype(device);
}

int increment_nesting() {
  note_autocast_entered();
  return at::autocast::increment_nesting();
}

int decrement_nesting() {
  note_autocast_left();
  return at::autocast::decrement_nesting();
}

auto pop_saved_tensor_hooks() {
  note_saved_tensor_hooks_ended();
  return at::SavedTensorDefaultHooks::pop_hooks();
}

// Whoever holds a DLPack capsule can write to the memory unseen.
template <auto kExport>
auto export_dlpack(const at::Tensor& tensor) {
  kernels::restore_layout(tensor);
  follow_widening(tensor);
  weight_cache::never_cache(tensor);
  return kExport(tensor);
}

// `scores[mask] = -1e9` makes a tensor of the scores' dtype from the number.
at::Tensor scalar_tensor(const c10::Scalar& value, std::optional<c10::ScalarType> dtype,
                         std::optional<c10::Device> device) {
  const bool too_large = dtype && is_short(*dtype) && !value.isComplex() && !value.isSymbolic() &&
                         overflows(value.toDouble(), *dtype) && thread_setting().is_on();
  return at::detail::scalar_tensor_static(
      too_large ? nearest_fitting(value.toDouble(), *dtype) : value, dtype, device);
}

// A hook on a lowered tensor may return fp32, as in `grad * mask`. The node that it feeds then
// meets mixed dtypes, which the rules repair.
void check_hook_result(const at::TensorBase& original, const at::TensorBase& result,
                       const std::string& hook_name) {
  const bool widened_by_hook =
      is_short(original.scalar_type()) && result.scalar_type() == c10::kFloat &&
      original.device() == result.device() && original.sym_sizes() == result.sym_sizes();
  sync_thread();
  if (widened_by_hook && thread_setting().is_on() && !running_leaf_node()) return;
  torch::autograd::check_variable_result(original, result, hook_name);
}

struct Hook {
  const char* symbol;
  void* replacement;
};

template <typename Function>
Hook hook(const char* symbol, Function* replacement) {
  return {symbol, reinterpret_cast<void*>(replacement)};
}

}  // namespace

bool hook_python_bindings() {
  if (!has_python_bindings()) return true;
  const std::array hooks{
      hook("_ZN2at8autocast19is_autocast_enabledEN3c1010DeviceTypeE", is_autocast_enabled),
      hook("_ZN2at8autocast18get_autocast_dtypeEN3c1010DeviceTypeE", get_autocast_dtype),
      hook("_ZN2at8autocast17increment_nestingEv", increment_nesting),
      hook("_ZN2at8autocast17decrement_nestingEv", decrement_nesting),
      hook("_ZN2at23SavedTensorDefaultHooks9pop_hooksEv", pop_saved_tensor_hooks),
      hook("_ZN2at8toDLPackERKNS_6TensorE", export_dlpack<at::toDLPack>),
      hook("_ZN2at17toDLPackVersionedERKNS_6TensorE", export_dlpack<at::toDLPackVersioned>),
      hook("_ZN2at6detail20scalar_tensor_staticERKN3c106ScalarESt8optionalINS1_10ScalarTypeEES5_"
           "INS1_6DeviceEE",
           scalar_tensor),
      hook("_ZN5torch8autograd21check_variable_resultERKN2at10TensorBaseES4_RKNSt7__"
           "cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
           check_hook_result),
  };
  bool all_found = true;
  for (const Hook& each : hooks) {
    all_found = redirect_import(kPythonBindings, each.symbol, each.replacement) > 0 && all_found;
  }
  return all_found;
}

}  // namespace dropcast::internals
