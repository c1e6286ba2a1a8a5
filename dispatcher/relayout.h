// Channels-last convolutions that the job cannot tell from its own. A relaid tensor bears a
// dispatch key, so its operators come here even on a thread where dropcast is off.
#pragma once

#include <c10/core/DispatchKeySet.h>

#include "dispatcher/call.h"

namespace dropcast {

// Whether the cast of this layer's input should write it channels-last.
bool should_relay(const Call& call);

// Lets the operators that are blind to layout pass it on, and restores the arguments of all others.
void intercept_relaid(const c10::OperatorHandle& op, c10::DispatchKeySet keys, Stack* stack);

// Compiled code checks its inputs' strides unseen, and would recompile for each relaid one. So
// relaying ends once a compiler is at work in a job that has had a relaid tensor inspected.
void note_python_tensor();
// Switching dropcast on or off starts afresh.
void resume_relaying();

}  // namespace dropcast
