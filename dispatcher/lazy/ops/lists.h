// Records the _foreach operators that optimizers are made of, one position of the lists at a time.
#pragma once

#include <c10/util/FunctionRef.h>

#include <vector>

#include "dispatcher/lazy/ops/elementwise.h"

namespace dropcast::lazy {

// The positions that the window does not take go to `run_by_aten`, as shorter lists. Returns false,
// with nothing done, if it takes none.
bool record_list(const Fusing& fusing, Arguments arguments,
                 c10::function_ref<void(std::vector<c10::IValue>&)> run_by_aten, Results& results);

}  // namespace dropcast::lazy
