// The kernel that every operator goes through while dropcast is on.
#pragma once

#include <c10/core/DispatchKeySet.h>

#include "dispatcher/call.h"

namespace dropcast {

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack);

// If this thread is working for a backward pass, tells those who track the training loop.
bool notice_backward_pass();

}  // namespace dropcast
