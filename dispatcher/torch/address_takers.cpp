#include "dispatcher/torch/address_takers.h"

#include <ATen/core/Tensor.h>
#include <dlfcn.h>

#include <array>
#include <atomic>

#include "dispatcher/torch/patches.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/tensor_methods.h"

namespace dropcast::internals {
namespace {

BeforeTaking before_python_takes = nullptr;
BeforeTaking before_native_code_takes = nullptr;

void announce_taking(BeforeTaking before, const at::TensorBase& tensor) {
  if (const c10::Storage& storage = storage_of(tensor)) before(storage);
}

// `kWhich` only gives each hook its own `real`.
template <int kWhich>
struct PythonTaker {
  static void* take(void* self, void* arguments, void* keywords) {
    const auto announce = [&] { announce_taking(before_python_takes, tensor_in(self)); };
    return run_for_python(announce) ? real(self, arguments, keywords) : nullptr;
  }
  static bool hook(Patch method) { return replace_tensor_method(method, real, take); }

  static inline Method* real = nullptr;
};

// A member function takes its object as the first argument, and the C interface's handle is the
// address of a tensor too.
template <auto kWhich, typename Result, typename... Others>
struct NativeTaker {
  [[gnu::noinline]] static Result take(const at::TensorBase* tensor, Others... others) {
    if (is_foreign_code(__builtin_return_address(0))) {
      announce_taking(before_native_code_takes, *tensor);
    }
    return real(tensor, others...);
  }
  static void hook(Patch patch, const char* symbol) {
    patch.interpose_for_foreign_code(symbol, real, take);
  }

  static inline Result (*real)(const at::TensorBase*, Others...) = nullptr;
};

template <auto kAccessor>
void hook_accessor() {
  // In the Itanium ABI, a pointer to a member function that is not virtual begins with its address.
  const auto address = std::bit_cast<std::array<void*, 2>>(kAccessor)[0];
  Dl_info info{};
  dladdr(address, &info);
  NativeTaker<kAccessor, void*>::hook("typed data_ptr", info.dli_sname);
}

template <typename... Elements>
void hook_accessors() {
  (hook_accessor<&at::TensorBase::data_ptr<Elements>>(), ...);
  (hook_accessor<&at::TensorBase::mutable_data_ptr<Elements>>(), ...);
  (hook_accessor<&at::TensorBase::const_data_ptr<Elements>>(), ...);
  (hook_accessor<&at::TensorBase::const_data_ptr<const Elements>>(), ...);
}

template <int kWhich>
void hook_c_function(Patch patch) {
  NativeTaker<kWhich, int32_t, void**>::hook(patch, patch.row().symbol);
}

// The libraries that have asked so far, newest first. None is ever unloaded in practice.
struct KnownCode {
  LoadedLibrary library;
  bool is_foreign;
  const KnownCode* next;
};
std::atomic<const KnownCode*> known_code{nullptr};

[[gnu::noinline]] bool learn_whether_foreign(const void* address) {
  const std::optional<LoadedLibrary> library = library_at(address);
  if (!library) return true;  // it was compiled at run time
  auto* const known =
      new KnownCode{*library, !library->is_ours && !is_pytorchs(library->path), nullptr};
  while (!known_code.compare_exchange_weak(known->next, known)) {
  }
  return known->is_foreign;
}

}  // namespace

bool is_foreign_code(const void* address) {
  for (const KnownCode* known = known_code.load(std::memory_order_acquire); known != nullptr;
       known = known->next) {
    if (known->library.holds(address)) return known->is_foreign;
  }
  return learn_whether_foreign(address);
}

bool watch_python_takers(BeforeTaking before) {
  before_python_takes = before;
  return !has_python_bindings() || (PythonTaker<0>::hook("Tensor.data_ptr") &&
                                    PythonTaker<1>::hook("Tensor.const_data_ptr") &&
                                    PythonTaker<2>::hook("Tensor.untyped_storage"));
}

void watch_native_takers(BeforeTaking before) {
  before_native_code_takes = before;
  hook_accessors<float, double, c10::Half, c10::BFloat16, c10::Float8_e4m3fn, c10::Float8_e5m2,
                 c10::Float8_e8m0fnu, c10::complex<c10::Half>, c10::complex<float>,
                 c10::complex<double>, bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t,
                 uint32_t, uint64_t>();
  hook_c_function<0>("aoti_torch_get_data_ptr");
  hook_c_function<1>("torch_get_const_data_ptr");
  hook_c_function<2>("torch_get_mutable_data_ptr");
}

}  // namespace dropcast::internals
