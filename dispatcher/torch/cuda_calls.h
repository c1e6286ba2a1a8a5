// Announces each call that PyTorch makes to CUDA or to one of NVIDIA's libraries, whichever it is.
#pragma once

#include <c10/util/FunctionRef.h>

#include "dispatcher/torch/patches.h"
#include "policies/cuda_calls.h"

namespace dropcast::internals {

struct CudaCallListeners {
  void (*before_call)(CudaCall);
  int (*before_wait)();  // the wait fails with this status, unless it is 0
  int (*around_device_wait)(c10::function_ref<int()> wait);
};

// For the imports of PyTorch's libraries and of the program, but those that lead to a hook of ours.
// Also for when foreign code asks for a stream's handle. Returns whether none will be missed.
bool announce_cuda_calls(const CudaCallListeners& listeners);

// For such a hook to call: the function of that name, or one that announces it and then calls it.
void* announced(const char* name, void* function);

// Takes the place of a function that one of libtorch's CUDA libraries imports. `real` is not
// announced.
template <typename Function>
bool replace_cuda_import(Patch patch, Function*& real, Function* replacement) {
  real = reinterpret_cast<Function*>(definition_for(patch_table::kCuda, patch.row().symbol));
  real != nullptr ? patch.redirect_imports(replacement) : patch.record(false);
  return patch.state() == PatchState::applied;
}

}  // namespace dropcast::internals
