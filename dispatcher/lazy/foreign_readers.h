// Code outside PyTorch may order a stream of its own with CUDA's functions, and ask for a pending
// tensor's address only afterwards. The work that this starts is then not covered.
//
// So the host waits for it. The place in the job that made the tensor is remembered, and its
// results are not put off again, which spares later steps the wait.
#pragma once

#include "dispatcher/lazy/value.h"

namespace dropcast::lazy {

// Where the job is making this value. 0 until a foreign reader has met a pending tensor on a GPU.
uint64_t site_of(const Value& value);

// Afterwards nothing is pending in the storage, or on it.
void before_foreign_use(const c10::Storage& storage);

void forget_foreign_readers();

}  // namespace dropcast::lazy
