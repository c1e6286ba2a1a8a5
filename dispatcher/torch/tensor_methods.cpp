#include "dispatcher/torch/tensor_methods.h"

#include <dlfcn.h>

#include <exception>
#include <utility>

#include "dispatcher/torch/import_slots.h"
#include "dispatcher/torch/python_api.h"

namespace dropcast::internals {
namespace {

// CPython's stable ABI, as far as it is needed: PyMethodDef, PyGetSetDef and slot numbers.
struct MethodRow {
  const char* name;
  Method* function;
  int flags;
  const char* documentation;
};
constexpr int kBaseSlot = 48;
constexpr int kMethodsSlot = 64;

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

}  // namespace

// The descriptors of torch._C.TensorBase read its table at each call.
bool replace_tensor_method(Patch patch, Method*& original, Method* replacement) {
  const bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr;
  if (tensor_class() == nullptr || is_free_threaded || !kTranslator.record(translator() != nullptr))
    return patch.record(false);
  void* const base = python().type_slot(tensor_class(), kBaseSlot);
  for (auto* row = static_cast<MethodRow*>(python().type_slot(base, kMethodsSlot));
       row != nullptr && row->name != nullptr; ++row) {
    if (row->name != std::string_view(patch.row().symbol)) continue;
    original = row->function;
    row->function = replacement;
    return patch.record(true);
  }
  return patch.record(false);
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

const at::Tensor& tensor_in(void* object) {
  return static_cast<TensorObject*>(object)->tensor;
}

}  // namespace dropcast::internals
