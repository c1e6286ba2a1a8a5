// A batch norm that uses its running statistics can enlarge its input hundreds of times. In fp16
// its first calls are tried as a layer's are: see Note [The guard]. Later ones are not watched,
// since that would store a result that is otherwise fused with its readers.
#pragma once

#include "dispatcher/call/call.h"

namespace dropcast {

// Whether the call is such a norm, and is to run in fp32.
bool frozen_norm_outgrows_fp16(Call& call);

}  // namespace dropcast
