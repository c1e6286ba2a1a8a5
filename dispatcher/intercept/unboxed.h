// Unboxed kernels for the operators that jobs call most.
#pragma once

namespace torch {
class Library;
}

namespace dropcast {

void register_unboxed_kernels(torch::Library& aten);

}  // namespace dropcast
