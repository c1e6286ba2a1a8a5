// Note [Early reads]
//
// A step that ends with `loss.item()` waits there for the backward pass and the optimizer, though
// the loss was known before either began. The host sleeps while the GPU finishes, and then the GPU
// sleeps while the host begins the next step.
//
// So an event, the mark, is recorded where a backward pass begins. A scalar that has not changed
// since then is read on a stream of ours, which waits only for the mark.
//
// But the job may rely on that read as a wait for its whole stream.
//
// 1. The read is early only if nothing that came after the mark can be seen from outside the
//    stream. A copy to or from the host, an event, a collective and work on exposed memory are
//    obstacles. So is any function of CUDA's that is not known to be none.
// 2. The rest of the wait is owed. It is made before the job asks about a stream, works on another
//    one or hands an address to foreign code. Later work on the same stream is in order anyway.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/FunctionRef.h>

namespace dropcast::early_reads {

constexpr size_t kScalarBytes = 8;  // a larger storage is never read early

// Whether the job has read a scalar since a backward pass began. Until then, no mark is worth it.
bool note_backward_pass();
// The stream's launches must be ones that may be queued.
void mark(c10::Stream stream);

// A scalar's memory has been allocated, or is about to be written to.
void note_change(const void* address);
void note_write(const c10::Storage& storage);
// Where dropcast's key is off, as inside an operator, any use may be a write.
void note_use(const c10::Storage& storage);
void note_obstacle();

// Whether it is on a GPU, and follows some backward pass.
bool note_read(const at::Tensor& scalar);
// For a plain tensor. `prepare` launches what the job's stream is owed, and `read` reads on the
// current stream. Returns false if neither has been called.
bool try_reading(const at::Tensor& scalar, c10::function_ref<void()> prepare,
                 c10::function_ref<void()> read);

// These make the wait that is owed, if there is one.
void settle();
void settle_unless_on(c10::Stream stream);
void settle_if_on_other_stream();

int64_t count();

}  // namespace dropcast::early_reads
