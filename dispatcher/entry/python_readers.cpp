#include "dispatcher/entry/python_readers.h"

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/entry/registration.h"
#include "dispatcher/internals/import_slots.h"
#include "dispatcher/internals/marks.h"
#include "dispatcher/internals/python_api.h"
#include "dispatcher/internals/read_barrier.h"
#include "dispatcher/internals/tensor_methods.h"
#include "dispatcher/rules/widening.h"
#include "dispatcher/state/exposed_memory.h"
#include "dispatcher/state/job.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"

namespace dropcast {
namespace {

using internals::Method;
using internals::Object;
using internals::python;
using internals::tensor_in;

void settle(const at::TensorBase& tensor, internals::Reading reading) {
  if (kernels::is_auto_channels_last(tensor)) {
    Job::learn(Fact::reads_strides);
    kernels::restore_layout(tensor);
  }
  follow_widening(tensor);
  // Whoever asks for the address may be about to write there, as a Triton launch does.
  const c10::Storage& storage = kernels::storage_of(tensor);
  if (reading == internals::Reading::of_address && storage) {
    weight_cache::Writes(/*finish_later=*/true).add(tensor);
    deferred::before_write(storage);
    if (deferred::level() != FusionLevel::off) note_address_taken(storage);
  }
}

// An empty tensor of the device and dtype that the tensor stands for.
Object template_for(void* tensor) {
  return Object(python().call_method(tensor, "new_empty", "i", 0));
}

// Null unless it is a tensor.
void* tensor_among(void* arguments, intptr_t index) {
  if (index >= python().tuple_size(arguments)) return nullptr;
  void* const argument = python().tuple_item(arguments, index);
  return internals::is_tensor_object(argument) ? argument : nullptr;
}

Method* real_to = nullptr;

// Python reduces `y.to(x)` to x's device and dtype before any operator runs.
void* to_like(void* self, void* arguments, void* keywords) {
  void* const model = tensor_among(arguments, 0);
  if (model == nullptr || !internals::is_lowered(tensor_in(model))) {
    return real_to(self, arguments, keywords);
  }
  const intptr_t count = python().tuple_size(arguments);
  if (count == 1 && keywords == nullptr &&
      tensor_in(self).options().type_equal(tensor_in(model).options()) &&
      tensor_in(self).device() == tensor_in(model).device()) {
    python().keep(self);
    return self;
  }
  const Object wide = template_for(model);
  const Object first(wide ? python().build("(O)", wide.get()) : nullptr);
  const Object rest(first ? python().tuple_slice(arguments, 1, count) : nullptr);
  const Object all(rest ? python().concatenate(first.get(), rest.get()) : nullptr);
  return all ? real_to(self, all.get(), keywords) : nullptr;
}

Method* real_new = nullptr;
Method* real_new_tensor = nullptr;

// `x.new(tensor)` and `x.new(storage)` make an alias, and need the dtypes to agree.
bool is_given_own_dtype(void* self, void* arguments) {
  if (python().tuple_size(arguments) == 0) return false;
  const Object given(python().attribute(python().tuple_item(arguments, 0), "dtype"));
  if (!given) python().clear_error();
  return given && given == Object(python().attribute(self, "dtype"));
}

template <Method*& kReal>
void* new_like(void* self, void* arguments, void* keywords) {
  const bool is_special =
      internals::is_lowered(tensor_in(self)) || kernels::is_auto_channels_last(tensor_in(self));
  if (!is_special || (&kReal == &real_new && is_given_own_dtype(self, arguments))) {
    return kReal(self, arguments, keywords);
  }
  const Object wide = template_for(self);
  return wide ? kReal(wide.get(), arguments, keywords) : nullptr;
}

// The tensor that a call of the method makes state of, if any.
using NewState = void*(void* self, void* arguments);

// `y.set_(x)` compares the dtypes before its operator can widen x.
void* source_of_set(void* self, void* arguments) {
  return tensor_in(self).scalar_type() == Dtype::Float ? tensor_among(arguments, 0) : nullptr;
}

void* data_of_parameter(void* /*self*/, void* arguments) {
  void* const data = tensor_among(arguments, 1);
  if (data == nullptr || !internals::is_lowered(tensor_in(data))) return nullptr;
  const Object name(python().attribute(python().tuple_item(arguments, 0), "__name__"));
  if (!name) python().clear_error();  // the method will say that it is no class
  return name && python().compare_text(name.get(), "Parameter") == 0 ? data : nullptr;
}

template <NewState* kNewState>
struct WidensState {
  static void* method(void* self, void* arguments, void* keywords) {
    const auto widen = [&] {
      void* const state = kNewState(self, arguments);
      if (state != nullptr) widen_in_place(tensor_in(state), Occasion::assignment);
    };
    return internals::run_for_python(widen) ? real(self, arguments, keywords) : nullptr;
  }
  static bool hook(internals::Patch patch) {
    return internals::replace_tensor_method(patch, real, method);
  }

  static inline Method* real = nullptr;
};

internals::Getter* real_dtype = nullptr;

void* note_and_get_dtype(void* self, void* closure) {
  if (internals::is_lowered(tensor_in(self))) Job::learn(Fact::reads_lowered_dtype);
  return real_dtype(self, closure);
}

bool hook_all_readers() {
  using internals::replace_tensor_method;
  return internals::install_read_barrier(settle) &&
         (!internals::has_python_bindings() ||
          (replace_tensor_method("Tensor.to", real_to, to_like) &&
           WidensState<source_of_set>::hook("Tensor.set_") &&
           WidensState<data_of_parameter>::hook("Tensor._make_subclass") &&
           replace_tensor_method("Tensor.new", real_new, new_like<real_new>) &&
           replace_tensor_method("Tensor.new_tensor", real_new_tensor, new_like<real_new_tensor>)));
}

}  // namespace

void hook_python_readers() {
  [[maybe_unused]] static const bool tried = [] {
    if (hook_all_readers()) Job::learn(Fact::readers_are_hooked);
    if (internals::has_python_bindings()) {
      internals::replace_tensor_getter("Tensor.dtype", real_dtype, note_and_get_dtype);
    }
    tell_of_missing_patches();
    return true;
  }();
}

void hook_python_readers_if_ready() {
  if (!python().is_running() || internals::has_tensor_class()) hook_python_readers();
}

}  // namespace dropcast
