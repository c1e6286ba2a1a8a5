// Operators that the storage barrier cannot serve announce themselves, on a key that every thread
// has. CUDA's kernels for lists of tensors write through const pointers, which it takes for reads.
// A collective asks for its pointers only after it has ordered its own stream.
#pragma once

#include <ATen/core/function_schema.h>
#include <ATen/core/ivalue.h>

namespace dropcast::lazy {

void watch_list_writes();

// Runs what is pending on the tensors that the call will write to.
void announce_writes(const c10::FunctionSchema& schema, c10::ArrayRef<c10::IValue> stack);

}  // namespace dropcast::lazy
