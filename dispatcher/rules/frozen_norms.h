// A batch norm that uses its running statistics can enlarge its input hundreds of times. In fp16 it
// is guarded as a layer is: see Note [The guard]. A pending result stays so, and is clipped by
// whichever kernel computes it.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

bool is_frozen_norm_in_fp16(Call& call);
void guard_frozen_norm(Call& call, c10::function_ref<void()> run_operator);

}  // namespace dropcast
