#include "dispatcher/torch/graph_safe_random.h"

#include <ATen/cuda/PhiloxCudaState.h>
#include <dlfcn.h>

#include "dispatcher/torch/patches.h"
#include "support/invariant.h"

namespace dropcast::internals {
namespace {

using TakeState = at::PhiloxCudaState(c10::GeneratorImpl*, uint64_t);

// By name, since a build without CUDA must link too.
TakeState* find_state_taker() {
  static TakeState* const found = [] {
    constexpr Patch kState("philox_cuda_state");
    void* const library = dlopen(kState.row().callers, RTLD_LAZY | RTLD_NOLOAD);
    void* const function = library == nullptr ? nullptr : dlsym(library, kState.row().symbol);
    kState.record(function != nullptr);
    return reinterpret_cast<TakeState*>(function);
  }();
  return found;
}

}  // namespace

bool has_state_in_graph() {
  return find_state_taker() != nullptr;
}

StateInGraph take_state_in_graph(at::Generator& generator, uint64_t increment) {
  const at::PhiloxCudaState state =
      find_state_taker()(generator.unsafeGetGeneratorImpl(), increment);
  DROPCAST_ASSERT(state.captured_);
  return {state.seed_.ptr, state.offset_.ptr, state.offset_intragraph_};
}

}  // namespace dropcast::internals
