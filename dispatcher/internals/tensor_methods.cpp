#include "dispatcher/internals/tensor_methods.h"

#include <dlfcn.h>

#include <exception>
#include <utility>

#include "dispatcher/internals/import_slots.h"
#include "dispatcher/internals/python_api.h"

namespace dropcast::internals {
namespace {

// CPython's stable ABI, as far as it is needed: PyMethodDef, PyGetSetDef and slot numbers.
struct MethodRow {
  const char* name;
  Method* function;
  int flags;
  const char* documentation;
};
struct PropertyRow {
  const char* name;
  Getter* function;
  void* setter;
  const char* documentation;
  void* closure;
};
constexpr int kBaseSlot = 48;
constexpr int kMethodsSlot = 64;
constexpr int kPropertiesSlot = 73;

// THPVariable, in a Python that has a global lock.
struct TensorObject {
  intptr_t references;
  void* type;
  at::Tensor tensor;
};

void* find_in_bindings(const char* symbol) {
  void* const library = dlopen(kPythonBindings, RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ? nullptr : dlsym(library, symbol);
}

void* tensor_class() {
  static const auto* const found = static_cast<void**>(find_in_bindings("THPVariableClass"));
  return found == nullptr ? nullptr : *found;
}

using Translator = void(const std::exception_ptr&);

constexpr Patch kTranslator("translate_exception");

Translator* translator() {
  static auto* const found =
      reinterpret_cast<Translator*>(find_in_bindings(kTranslator.row().symbol));
  return found;
}

// The descriptors of torch._C.TensorBase read its tables at each call.
template <typename Row, typename Function>
bool replace_in_table(int slot, Patch patch, Function*& original, Function* replacement) {
  const bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr;
  if (tensor_class() == nullptr || is_free_threaded || !kTranslator.record(translator() != nullptr))
    return patch.record(false);
  void* const base = python().type_slot(tensor_class(), kBaseSlot);
  for (auto* row = static_cast<Row*>(python().type_slot(base, slot));
       row != nullptr && row->name != nullptr; ++row) {
    if (row->name != std::string_view(patch.row().symbol)) continue;
    original = row->function;
    row->function = replacement;
    return patch.record(true);
  }
  return patch.record(false);
}

}  // namespace

bool replace_tensor_method(Patch method, Method*& original, Method* replacement) {
  return replace_in_table<MethodRow>(kMethodsSlot, method, original, replacement);
}

bool replace_tensor_getter(Patch property, Getter*& original, Getter* replacement) {
  return replace_in_table<PropertyRow>(kPropertiesSlot, property, original, replacement);
}

bool run_for_python(c10::function_ref<void()> action) {
  try {
    action();
    return true;
  } catch (const std::exception&) {
    translator()(std::current_exception());
    return false;
  }
}

bool has_tensor_class() {
  return has_python_bindings() && tensor_class() != nullptr;
}

bool is_tensor_object(void* object) {
  return python().is_subtype(static_cast<TensorObject*>(object)->type, tensor_class()) != 0;
}

const at::Tensor& tensor_in(void* object) {
  return static_cast<TensorObject*>(object)->tensor;
}

}  // namespace dropcast::internals
