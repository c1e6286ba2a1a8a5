// What dropcast knows of the Python modules that call PyTorch.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace dropcast {

struct Caller {
  std::string_view module;
  std::string_view function;
};

// Whether `module` is one of these, or lies inside one.
constexpr bool is_within(std::string_view module,
                         std::initializer_list<std::string_view> packages) {
  return std::ranges::any_of(packages, [&](std::string_view package) {
    return module.starts_with(package) &&
           (module.size() == package.size() || module[package.size()] == '.');
  });
}

// These only pass a call on, so their own caller counts.
constexpr bool passes_calls_on(Caller caller) {
  return (caller.module == "torch._tensor" &&
          (caller.function == "__torch_function__" || caller.function == "storage" ||
           caller.function == "_typed_storage")) ||
         is_within(caller.module, {"contextlib", "torch.amp", "torch.cpu.amp", "torch.cuda.amp",
                                   "torch.overrides", "torch.utils._device"});
}

// These compare addresses, copy from them at once, or ask again for each launch on the current
// stream. None keeps one to use it later. But CUDA's array interface hands it to CuPy or Numba.
constexpr bool is_harmless_taker(Caller caller) {
  return caller.function != "__cuda_array_interface__" &&
         is_within(caller.module, {"accelerate", "diffusers", "huggingface_hub", "peft",
                                   "safetensors", "torch", "transformers", "triton"});
}

// This raises for mixed dtypes before any operator runs, unless it is told that autocast is on.
constexpr bool refuses_mixed_dtypes(Caller caller) {
  return caller.module == "torch.nn.modules.rnn" && caller.function == "check_input";
}

// These enter torch.autocast to repeat the settings of an earlier time, and ask for nothing.
constexpr bool recomputes(std::string_view module) {
  return is_within(module, {"fairscale.nn.checkpoint", "torch.utils.checkpoint",
                            "transformer_engine.pytorch.distributed"});
}

// These do the same in threads that they have started.
constexpr bool starts_workers(std::string_view module) {
  return is_within(module, {"torch.nn.parallel"});
}

}  // namespace dropcast
