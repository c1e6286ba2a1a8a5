// The kernel that every operator goes through while dropcast is on.
#pragma once

#include <c10/core/DispatchKeySet.h>

#include "dispatcher/call/call.h"

namespace dropcast {

void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack);

}  // namespace dropcast
