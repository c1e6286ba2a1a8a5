// Note [The backward pass's thread]
//
// `loss.backward()` hands each node of a GPU to another thread, and sleeps. That thread must wake,
// and then finds the tensors, the allocator and the driver's state in another core's cache. So does
// the caller afterwards. Where a step waits for the host, that is about a tenth of it.
//
// So the nodes of the caller's GPU stay on its thread, as those of the CPU always do. Their order,
// their streams and PyTorch's flags are the same. Other GPUs keep their threads, and so still work
// side by side.
#pragma once

namespace dropcast {

void keep_backward_passes_on_their_threads();

}  // namespace dropcast
