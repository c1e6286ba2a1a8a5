// Kernels for the basic views, which leave a pending tensor pending. Other views are made of these.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/operator_name.h>

namespace torch {
class Library;
}

namespace dropcast {

bool has_view_kernel(const c10::OperatorName& name);
void register_view_kernels(torch::Library& aten);

}  // namespace dropcast
