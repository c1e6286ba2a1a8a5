#include "dispatcher/torch/driver_waits.h"

#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "dispatcher/torch/patches.h"
#include "kernels/runtime/driver.h"

namespace dropcast::internals {
namespace {

int (*around_driver_wait)(c10::function_ref<int()>) = nullptr;

// The driver has several versions of a function. A later one only adds an argument, and an earlier
// one takes no harm from being given it. So one signature serves them all.
template <auto kHook, typename... Arguments>
class Versions {
 public:
  using Function = int(Arguments...);

  static void* hooked(void* function) { return find(function, std::make_index_sequence<kMost>()); }

  static bool interpose(Patch patch) {
    void* const function = definition_for(patch.row().callers, patch.row().symbol);
    if (function == nullptr) return patch.record(false);
    Function* original = nullptr;
    return patch.interpose_for_foreign_code(original,
                                            reinterpret_cast<Function*>(hooked(function)));
  }

 private:
  static constexpr size_t kMost = 8;

  template <size_t kIndex>
  static int call(Arguments... arguments) {
    return kHook(reinterpret_cast<Function*>(reals[kIndex].load()), arguments...);
  }

  template <size_t... kIndices>
  static void* find(void* function, std::index_sequence<kIndices...> /*all*/) {
    const std::array hooks{reinterpret_cast<void*>(call<kIndices>)...};
    for (size_t i = 0; i < kMost; ++i) {
      void* known = nullptr;
      if (hooks[i] == function || reals[i].compare_exchange_strong(known, function) ||
          known == function) {
        return hooks[i];
      }
    }
    return function;
  }

  static inline std::array<std::atomic<void*>, kMost> reals{};
};

int wait_in_driver(int (*real)(void*), void* context) {
  return around_driver_wait([&] { return real(context); });
}
using DriverWaits = Versions<wait_in_driver, void*>;

int look_up_in_driver(int (*real)(const char*, void**, int, uint64_t, void*), const char* name,
                      void** found, int version, uint64_t flags, void* result);
using DriverLookups = Versions<look_up_in_driver, const char*, void**, int, uint64_t, void*>;

int look_up_in_driver(int (*real)(const char*, void**, int, uint64_t, void*), const char* name,
                      void** found, int version, uint64_t flags, void* result) {
  const int status = real(name, found, version, flags, result);
  if (status != 0 || *found == nullptr) return status;
  if (std::string_view(name) == "cuCtxSynchronize") *found = DriverWaits::hooked(*found);
  if (std::string_view(name) == "cuGetProcAddress") *found = DriverLookups::hooked(*found);
  return status;
}

}  // namespace

void surround_driver_waits(int (*around)(c10::function_ref<int()> wait)) {
  if (runtime::driver().library == nullptr) return;
  around_driver_wait = around;
  DriverWaits::interpose("cuCtxSynchronize");
  DriverWaits::interpose("cuCtxSynchronize_v2");
  DriverLookups::interpose("cuGetProcAddress");
  DriverLookups::interpose("cuGetProcAddress_v2");
}

}  // namespace dropcast::internals
