// The methods of Python's torch.Tensor. Replacing them in their C table is unseen by Python code,
// so torch.compile and `__torch_function__` know them as before.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

#include "dispatcher/torch/patches.h"

namespace dropcast::internals {

// One that takes no keywords is called with one argument fewer, and must ignore the last.
using Method = void*(void* self, void* arguments, void* keywords);

// Returns false if there is no such method, or the table cannot be read.
bool replace_tensor_method(Patch patch, Method*& original, Method* replacement);

// For a replacement, since no C++ exception may cross the interpreter. Returns false if `action`
// threw, with Python's error set as PyTorch would set it.
bool run_for_python(c10::function_ref<void()> action);

bool has_tensor_class();
const at::Tensor& tensor_in(void* object);

}  // namespace dropcast::internals
