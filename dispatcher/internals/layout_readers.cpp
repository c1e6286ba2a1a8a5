#include "dispatcher/internals/layout_readers.h"

#include <ATen/core/Tensor.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "dispatcher/internals/import_slots.h"
#include "kernels/layout.h"

// Declared here because their headers include every operator.
namespace at::functorch {
Tensor addBatchDim(Tensor tensor, int64_t dimension, int64_t level);
Tensor makeTensorWrapper(const Tensor& tensor, int64_t level, bool is_immutable);
}  // namespace at::functorch
namespace at::functionalization::impl {
Tensor to_functional_tensor(const Tensor& tensor);
}

namespace dropcast::internals {
namespace {

constexpr const char* kLibrary = "libtorch_python.so";

std::atomic<bool> was_read{false};

const at::TensorBase& restored(const at::TensorBase& tensor) {
  if (tensor.defined() && kernels::is_relaid(tensor)) {
    was_read = true;
    kernels::restore_layout(tensor);
  }
  return tensor;
}

// CPython's stable ABI, as far as it is needed: PyMethodDef, and two slot numbers.
struct Method {
  const char* name;
  void* (*function)(void* self, void* arguments, void* keywords);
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

constexpr auto kMethodNames = std::to_array<std::string_view>(
    {"stride", "is_contiguous", "contiguous", "data_ptr", "untyped_storage"});
std::array<decltype(Method::function), kMethodNames.size()> originals{};

// A method that takes no keywords is called with one argument fewer, and ignores the last.
template <size_t kIndex>
void* restoring(void* self, void* arguments, void* keywords) {
  try {
    restored(static_cast<TensorObject*>(self)->tensor);
  } catch (const std::exception& error) {
    // Such as running out of memory. No C++ exception may cross the interpreter.
    auto* const raise =
        reinterpret_cast<void (*)(void*, const char*)>(dlsym(RTLD_DEFAULT, "PyErr_SetString"));
    raise(*static_cast<void**>(dlsym(RTLD_DEFAULT, "PyExc_RuntimeError")), error.what());
    return nullptr;
  }
  return originals[kIndex](self, arguments, keywords);
}

// Those of torch._C.TensorBase. Their descriptors read the table at each call.
Method* tensor_methods(void* library) {
  auto* const slot_of =
      reinterpret_cast<void* (*)(void*, int)>(dlsym(RTLD_DEFAULT, "PyType_GetSlot"));
  void** const tensor_class = static_cast<void**>(dlsym(library, "THPVariableClass"));
  const bool is_free_threaded = dlsym(RTLD_DEFAULT, "_Py_DecRefShared") != nullptr;
  if (slot_of == nullptr || tensor_class == nullptr || *tensor_class == nullptr ||
      is_free_threaded) {
    return nullptr;
  }
  return static_cast<Method*>(slot_of(slot_of(*tensor_class, kBaseSlot), kMethodsSlot));
}

template <size_t kIndex>
bool hook_method(Method* methods) {
  for (Method* method = methods; method != nullptr && method->name != nullptr; ++method) {
    if (method->name != kMethodNames[kIndex]) continue;
    originals[kIndex] = method->function;
    method->function = restoring<kIndex>;
    return true;
  }
  return false;
}

template <size_t... kIndices>
bool hook_methods(Method* methods, std::index_sequence<kIndices...> /*all*/) {
  return (hook_method<kIndices>(methods) && ...);
}

// `.data` is an alias, and torch.func's wrappers copy the strides of what they wrap.
at::TensorBase variable_data(const at::TensorBase* tensor) {
  return restored(*tensor).variable_data();
}

at::Tensor add_batch_dimension(at::Tensor tensor, int64_t dimension, int64_t level) {
  restored(tensor);
  return at::functorch::addBatchDim(std::move(tensor), dimension, level);
}

at::Tensor make_wrapper(const at::Tensor& tensor, int64_t level, bool is_immutable) {
  restored(tensor);
  return at::functorch::makeTensorWrapper(tensor, level, is_immutable);
}

at::Tensor to_functional(const at::Tensor& tensor) {
  restored(tensor);
  return at::functionalization::impl::to_functional_tensor(tensor);
}

template <typename Function>
bool hook_import(const char* symbol, Function* replacement) {
  return redirect_import(kLibrary, symbol, reinterpret_cast<void*>(replacement)) > 0;
}

bool hook_all() {
  void* const library = dlopen(kLibrary, RTLD_LAZY | RTLD_NOLOAD);
  return library == nullptr ||
         (hook_methods(tensor_methods(library), std::make_index_sequence<kMethodNames.size()>()) &&
          hook_import("_ZNK2at10TensorBase13variable_dataEv", variable_data) &&
          hook_import("_ZN2at9functorch11addBatchDimENS_6TensorEll", add_batch_dimension) &&
          hook_import("_ZN2at9functorch17makeTensorWrapperERKNS_6TensorElb", make_wrapper) &&
          hook_import("_ZN2at17functionalization4impl20to_functional_tensorERKNS_6TensorE",
                      to_functional));
}

}  // namespace

bool hook_layout_readers() {
  static const bool hooked = hook_all();
  return hooked;
}

bool layout_was_read() {
  return was_read.load(std::memory_order_relaxed);
}

}  // namespace dropcast::internals
