#include "dispatcher/torch/saved_tensor_hooks.h"

#include <torch/csrc/autograd/engine.h>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {
namespace {

using torch::autograd::Engine;

SavedTensorHooks (*hook_wrapper)(SavedTensorHooks) = nullptr;
SavedTensorHooks (*real_default_hooks)(Engine*) = nullptr;

SavedTensorHooks wrapped_default_hooks(Engine* engine) {
  SavedTensorHooks hooks = real_default_hooks(engine);
  return hooks ? hook_wrapper(std::move(hooks)) : nullptr;
}

}  // namespace

void wrap_saved_tensor_hooks(SavedTensorHooks (*wrap)(SavedTensorHooks)) {
  [[maybe_unused]] static const bool installed = [&] {
    hook_wrapper = wrap;
    void** const table = *reinterpret_cast<void***>(&Engine::get_default_engine());
    return Patch("saved-tensor hooks")
        .record(replace_virtual(table, &Engine::get_default_saved_variable_hooks,
                                real_default_hooks, wrapped_default_hooks));
  }();
}

}  // namespace dropcast::internals
