// Defines one of `torch.ops.dropcast` so that its tensors reach it as they are, past all rules.
#pragma once

#include <torch/library.h>

#include "dispatcher/torch/thread_keys.h"

namespace dropcast {

template <typename Function>
void define_without_rule(torch::Library& library, const char* name, Function function) {
  library.def(name, function);
  library.impl(name, internals::kKey, torch::CppFunction::makeFallthrough());
}

}  // namespace dropcast
