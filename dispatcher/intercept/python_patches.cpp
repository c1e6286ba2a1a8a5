#include "dispatcher/intercept/python_patches.h"

#include <ATen/SavedTensorHooks.h>
#include <ATen/ScalarOps.h>

#include <string>

#include "dispatcher/state/fences.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/torch/autograd_state.h"
#include "dispatcher/torch/float_limits.h"
#include "dispatcher/torch/patches.h"
#include "dispatcher/torch/python_frames.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/thread_keys.h"
#include "policies/scalars.h"

// Declared here because its header, custom_function.h, takes long to compile.
namespace torch::autograd {
void check_variable_result(const at::TensorBase& original, const at::TensorBase& result,
                           const std::string& hook_name);
}

namespace dropcast {
namespace {

// A new thread can enter torch.autocast before its first operator, as DataParallel's workers do.
// The scope would read, and later restore, the defaults of a thread that is off.
bool is_autocast_enabled(c10::DeviceType device) {
  sync_thread();
  return at::autocast::is_autocast_enabled(device) ||
         (thread_mode().serves(device) && refuses_mixed_dtypes(internals::python_caller()));
}

void set_autocast_enabled(c10::DeviceType device, bool enabled) {
  note_autocast_flag_set(device);
  at::autocast::set_autocast_enabled(device, enabled);
}

c10::ScalarType get_autocast_dtype(c10::DeviceType device) {
  sync_thread();
  if (device == c10::kPrivateUse1 && is_fenced()) return c10::kFloat;  // see Note [Fences]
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
  internals::note_saved_tensor_hooks_ended();
  return at::SavedTensorDefaultHooks::pop_hooks();
}

// `scores[mask] = -1e9` makes a tensor of the scores' dtype from the number.
at::Tensor scalar_tensor(const c10::Scalar& value, std::optional<c10::ScalarType> dtype,
                         std::optional<c10::Device> device) {
  const bool too_large = dtype && is_16bit(*dtype) && !value.isComplex() && !value.isSymbolic() &&
                         overflows(value.toDouble(), *dtype) && thread_mode().is_on();
  return at::detail::scalar_tensor_static(too_large ? saturated(value.toDouble(), *dtype) : value,
                                          dtype, device);
}

// A hook on a 16-bit tensor may return fp32, as in `grad * mask`. The node that it feeds then
// meets mixed dtypes, which the rules repair.
void check_hook_result(const at::TensorBase& original, const at::TensorBase& result,
                       const std::string& hook_name) {
  const bool widened_by_hook =
      is_16bit(original.scalar_type()) && result.scalar_type() == c10::kFloat &&
      original.device() == result.device() && original.sym_sizes() == result.sym_sizes();
  sync_thread();
  if (widened_by_hook && thread_mode().is_on() && !internals::running_leaf_node()) return;
  torch::autograd::check_variable_result(original, result, hook_name);
}

}  // namespace

void patch_python_bindings() {
  using internals::Patch;
  if (!internals::has_python_bindings()) return;
  Patch("is_autocast_enabled").redirect_imports(is_autocast_enabled);
  Patch("get_autocast_dtype").redirect_imports(get_autocast_dtype);
  Patch("is_autocast_cache_enabled").redirect_imports(is_autocast_cache_shown_on);
  Patch("set_autocast_cache_enabled").redirect_imports(set_autocast_cache);
  Patch("set_autocast_enabled").redirect_imports(set_autocast_enabled);
  Patch("increment_nesting").redirect_imports(increment_nesting);
  Patch("decrement_nesting").redirect_imports(decrement_nesting);
  Patch("pop_hooks").redirect_imports(pop_saved_tensor_hooks);
  Patch("scalar_tensor_static").redirect_imports(scalar_tensor);
  Patch("check_variable_result").redirect_imports(check_hook_result);
}

}  // namespace dropcast
