#include "dispatcher/torch/cuda_calls.h"

#include <ATen/detail/CUDAHooksInterface.h>

#include <atomic>
#include <span>

#include "dispatcher/torch/address_takers.h"
#include "dispatcher/torch/driver_waits.h"
#include "dispatcher/torch/trampolines.h"

namespace dropcast::internals {
namespace {

CudaCallListeners call_listeners{};
std::atomic<bool> has_call_listeners{false};

template <CudaCall kKind>
void* choose_after_call(void* function) noexcept {
  if (has_call_listeners.load(std::memory_order_acquire)) call_listeners.before_call(kKind);
  return function;
}

// A process has one runtime.
std::atomic<int (*)(void*)> real_stream_wait{nullptr};
std::atomic<int (*)()> real_device_wait{nullptr};

int announce_stream_wait(void* stream) {
  const int status =
      has_call_listeners.load(std::memory_order_acquire) ? call_listeners.before_wait() : 0;
  return status != 0 ? status : real_stream_wait.load()(stream);
}

int announce_device_wait() {
  const auto wait = [] { return real_device_wait.load()(); };
  if (!has_call_listeners.load(std::memory_order_acquire)) return wait();
  const int status = call_listeners.before_wait();
  return status != 0 ? status : call_listeners.around_device_wait(wait);
}

bool is_announced(std::string_view name) {
  return kind_of_cuda_call(name) != CudaCall::none;
}

bool is_ours(const void* function) {
  const std::optional<LoadedLibrary> library = library_at(function);
  return library && library->is_ours;
}

bool announce_imports() {
  const auto is_watched = [](std::string_view path) {
    return path == kMainProgram || is_pytorchs(path) || path.find("libtorch_") != path.npos;
  };
  bool has_all = true;
  for (const Import& each : imports_of(is_watched, is_announced)) {
    // The slot may not be filled yet. A weak import may have no definition.
    void* const function = definition_for(each.library, each.symbol);
    if (function == nullptr || is_ours(*each.slot)) continue;
    void* const trampoline = announced(each.symbol, function);
    has_all = has_all && trampoline != function && overwrite_slot(each.slot, trampoline);
  }
  return has_all;
}

// ATen loads its library for linear algebra when it is first needed.
void (*real_load)(void*, const char*, const char*, bool) = nullptr;
void load_and_announce(void* self, const char* name, const char* other_name, bool leaks) {
  real_load(self, name, other_name, leaks);
  announce_imports();
}

// It finds the driver's functions by name, and keeps them in a table.
void* (*real_find)(void*, const char*) = nullptr;
void* find_and_announce(void* self, const char* name) {
  return announced(name, real_find(self, name));
}

// Those that it has found already. The table's header needs CUDA's, so they are searched for.
void announce_launches_in_table() {
  constexpr size_t kMostEntries = 64;
  auto* const table =
      reinterpret_cast<void**>(const_cast<at::cuda::NVRTC*>(&at::detail::getCUDAHooks().nvrtc()));
  const std::optional<LoadedLibrary> library = library_at(table);
  for (const char* const name : {"cuLaunchKernel", "cuLaunchCooperativeKernel"}) {
    void* const function = definition_for(patch_table::kDriver, name);
    for (void*& entry : std::span(table, kMostEntries)) {
      if (function == nullptr || !library || !library->holds(&entry)) break;
      if (entry == function) overwrite_slot(&entry, announced(name, function));
    }
  }
}

// An extension asks for it just before it launches, on scratch memory that no tensor holds.
void* (*real_handle_of)(const void*) = nullptr;
[[gnu::noinline]] void* handle_of_stream(const void* stream) {
  if (is_foreign_code(__builtin_return_address(0))) call_listeners.before_call(CudaCall::ordered);
  return real_handle_of(stream);
}

}  // namespace

void* announced(const char* name, void* function) {
  const CudaCall kind = kind_of_cuda_call(name);
  if (function == nullptr || kind == CudaCall::none) return function;
  if (kind == CudaCall::device_wait) {
    real_device_wait = reinterpret_cast<int (*)()>(function);
    return reinterpret_cast<void*>(announce_device_wait);
  }
  if (kind == CudaCall::wait) {
    real_stream_wait = reinterpret_cast<int (*)(void*)>(function);
    return reinterpret_cast<void*>(announce_stream_wait);
  }
  void* const trampoline =
      trampoline_to(function, kind == CudaCall::computes ? choose_after_call<CudaCall::computes>
                              : kind == CudaCall::asks   ? choose_after_call<CudaCall::asks>
                                                         : choose_after_call<CudaCall::ordered>);
  return trampoline != nullptr ? trampoline : function;
}

bool announce_cuda_calls(const CudaCallListeners& listeners) {
  call_listeners = listeners;
  has_call_listeners = true;
  if (!Patch("CUDAStream::stream").interpose_for_foreign_code(real_handle_of, handle_of_stream) ||
      !replace_cuda_import("DynamicLibrary", real_load, load_and_announce) ||
      !replace_cuda_import("DynamicLibrary::sym", real_find, find_and_announce)) {
    return false;
  }
  announce_launches_in_table();
  surround_driver_waits(listeners.around_device_wait);
  return Patch("CUDA's functions").record(announce_imports());
}

}  // namespace dropcast::internals
