// The products that ATen gives to cuBLAS. See Note [Library calls].
#include <c10/util/ScopeExit.h>

#include <atomic>
#include <bit>

#include "dispatcher/replay/hooks.h"
#include "dispatcher/state/thread.h"
#include "dispatcher/torch/cuda_calls.h"
#include "support/library.h"

namespace dropcast::replay {
namespace {

struct Cublas {
  void* library = dlopen(internals::patch_table::kCuda, RTLD_LAZY | RTLD_NOLOAD);
  dropcast::Function<void*, void**> stream{library, "cublasGetStream_v2"};
  dropcast::Function<void*, void*> set_stream{library, "cublasSetStream_v2"};
  dropcast::Function<void*, int*> math_mode{library, "cublasGetMathMode"};
  dropcast::Function<void*, int*> pointer_mode{library, "cublasGetPointerMode_v2"};
};

const Cublas& cublas() {
  static const Cublas api;
  return api;
}

// cuBLAS does not tell a handle's workspace, but ATen sets it before each call.
int (*real_set_workspace)(void*, void*, size_t) = nullptr;
int set_workspace(void* handle, void* workspace, size_t bytes) {
  this_thread().cublas_workspace = {handle, workspace, bytes};
  return real_set_workspace(handle, workspace, bytes);
}

// A product for only some of the multiprocessors may have another kernel, so none is recorded
// once the job has asked for that.
std::atomic<bool> has_limited_multiprocessors{false};
int (*real_set_multiprocessors)(void*, int) = nullptr;
int set_multiprocessors(void* handle, int count) {
  if (count != 0) has_limited_multiprocessors = true;
  return real_set_multiprocessors(handle, count);
}

// The types of the arguments. Those that are not listed are settings, and count as they are.
struct Memory {
  uintptr_t address;
};
struct Factor {  // alpha or beta
  const float* value;
};
struct ComputeType {
  int value;
};

// Returns whether the call may be recorded.
template <typename Setting>
bool describe(const Setting& setting, LibraryCall& call) {
  call.add(setting);
  return true;
}
bool describe(Memory memory, LibraryCall& call) {
  call.add_address(pointer_to<void>(memory.address));
  return true;
}
bool describe(Factor factor, LibraryCall& call) {
  call.add(std::bit_cast<uint32_t>(*factor.value));
  return true;
}

template <typename Argument>
bool has_float_factors(const Argument& /*argument*/) {
  return true;
}
bool has_float_factors(ComputeType type) {
  constexpr std::array kSumsInFloats{0, 68, 74, 75, 77};  // CUDA_R_32F and CUBLAS_COMPUTE_32F*
  return std::ranges::count(kSumsInFloats, type.value) > 0;
}

template <typename Argument>
Argument moved(Argument argument, Addresses& /*rest*/) {
  return argument;
}
Memory moved(Memory /*memory*/, Addresses& rest) {
  return {std::exchange(rest, rest.subspan(1)).front()};
}

// `kWhich` gives each hook its own `real`, and its calls their own keys.
template <char kWhich, typename... Arguments>
class ProductHook {
 public:
  static void install(internals::Patch patch) {
    internals::replace_cuda_import(patch, real, call_or_queue);
  }

 private:
  static int call_or_queue(void* handle, Arguments... arguments) {
    if (queue(handle, arguments...)) return 0;
    submit();
    return real(handle, arguments...);
  }

  static bool queue(void* handle, Arguments... arguments) {
    const ThreadState::CublasWorkspace workspace =
        std::exchange(this_thread().cublas_workspace, {});
    void* stream = nullptr;
    int math_mode = 0;
    int has_factors_on_device = 0;
    if (workspace.handle != handle || has_limited_multiprocessors ||
        !(has_float_factors(arguments) && ...) || cublas().stream(handle, &stream) != 0 ||
        cublas().math_mode(handle, &math_mode) != 0 ||
        cublas().pointer_mode(handle, &has_factors_on_device) != 0 || has_factors_on_device != 0) {
      return false;
    }
    runtime::Replayer* const replayer = replayer_for_handle(stream);
    if (replayer == nullptr) return false;
    LibraryCall& call = empty_call();
    call.add(kWhich);
    call.add(math_mode);
    call.add(workspace.bytes);
    call.add_address(workspace.address);
    (describe(arguments, call), ...);
    const auto invoke = [&](Addresses addresses, bool /*is_shifted*/, void* own) {
      // Choosing a stream also takes the workspace away.
      const auto work_on = [&](void* chosen, void* address) {
        return cublas().set_stream(handle, chosen) == 0 &&
               real_set_workspace(handle, address, workspace.bytes) == 0;
      };
      const auto restore = c10::make_scope_exit([&] { work_on(stream, workspace.address); });
      Addresses rest = addresses.subspan(1);
      const std::tuple<void*, Arguments...> given{handle, moved(arguments, rest)...};
      return work_on(own, pointer_to<void>(addresses[0])) && std::apply(real, given) == 0;
    };
    return replayer->call_library(call, std::cref(invoke), stream);
  }

  static inline int (*real)(void*, Arguments...) = nullptr;
};

// Each of these begins with two transpositions, three sizes and alpha.
template <char kWhich, typename... Rest>
using GemmHook = ProductHook<kWhich, int, int, int, int, int, Factor, Rest...>;

}  // namespace

void queue_cublas_calls() {
  if (!internals::replace_cuda_import("cublasSetWorkspace", real_set_workspace, set_workspace))
    return;
  internals::replace_cuda_import("cublasSetSmCountTarget", real_set_multiprocessors,
                                 set_multiprocessors);
  using Stride = int64_t;
  GemmHook<'a', Memory, int, Memory, int, Factor, Memory, int>::install("cublasSgemm");
  GemmHook<'b', Memory, int, Stride, Memory, int, Stride, Factor, Memory, int, Stride,
           int>::install("cublasSgemm, batched");
  GemmHook<'c', Memory, int, int, Memory, int, int, Factor, Memory, int, int, ComputeType,
           int>::install("cublasGemmEx");
  GemmHook<'d', Memory, int, int, Stride, Memory, int, int, Stride, Factor, Memory, int, int,
           Stride, int, ComputeType, int>::install("cublasGemmEx, batched");
  ProductHook<'e', int, int, int, Factor, Memory, int, Memory, int, Factor, Memory, int>::install(
      "cublasSgemv");
}

}  // namespace dropcast::replay
