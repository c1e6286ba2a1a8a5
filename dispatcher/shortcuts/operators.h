// Unboxed kernels for the operators that jobs call most.
#pragma once

#include <ATen/core/operator_name.h>

namespace torch {
class Library;
}

namespace dropcast {

void register_shortcuts(torch::Library& aten);

// For views, which otherwise fall through.
bool has_shortcut(const c10::OperatorName& name);

}  // namespace dropcast
