// Tells when an allocator needs memory back: when it has run out, and when the job empties its
// cache. PyTorch's own callbacks for the first run either on every miss of its pool, or when it is
// too late.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/util/FunctionRef.h>

#include <optional>

namespace dropcast::internals {

// Frees what it can, and returns whether `try_again` succeeded.
using MakeRoom = bool (*)(c10::function_ref<bool()> try_again);

// For all allocators of this one's class. The latest way to make room is tried first.
bool retry_failed_allocations(c10::Allocator& allocator, MakeRoom make_room);

// For the same allocators, once that has been called. There is one listener.
void call_after_small_allocations(size_t most_bytes, void (*listener)(const void* address));

// For all of its class too. It does nothing for an allocator that has no cache.
void call_before_emptying(c10::Allocator& allocator, void (*action)());

// False for one that the job has plugged in.
bool is_pytorchs(const c10::Allocator& allocator);

// What the allocator has reserved and not handed out. Nothing if it keeps no such count.
std::optional<int64_t> spare_bytes(c10::Allocator& allocator, c10::DeviceIndex device);

}  // namespace dropcast::internals
