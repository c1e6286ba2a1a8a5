// Lets an allocator that has run out of memory try again. PyTorch's own callbacks for this run
// either on every miss of its pool, or when it is too late.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/util/FunctionRef.h>

namespace dropcast::internals {

// Frees what it can, and returns whether `try_again` succeeded.
using MakeRoom = bool (*)(c10::function_ref<bool()> try_again);

// For all allocators of this one's class. Only the first call of a process has an effect.
bool retry_failed_allocations(c10::Allocator& allocator, MakeRoom make_room);

}  // namespace dropcast::internals
