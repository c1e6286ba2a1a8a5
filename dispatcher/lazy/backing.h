// Note [Backed storages]
//
// A layer computes in 16 bits, and a convolution channels-last, but the job must get the tensor
// that PyTorch would have made. Converting each result would cost more than the layer gains.
//
// So `h = layer(x)` gives a contiguous fp32 tensor whose storage has no memory. The layer's own
// result backs it. `h * 2` and the next layer read that backing, and so does autograd if it has
// saved `h`. Only `h.data_ptr()`, a write to part of `h`, or the like makes the floats, which ends
// the backing. To the window, a backed storage awaits a copy that no flush computes.
//
// The window stores its own results so too: in the order of a backed operand, and in 16 bits if
// that loses nothing, as for a ReLU or a concatenation of layers' results.
//
// - Aliases stay aliases: the job has only the backed storage, and every tensor on it waits.
// - Streams keep their order: it owes no work, so it outlives events. A reader on another stream
//   gets floats, in order. A capture or a memory pool ends all backings as it begins and ends.
// - A backing is sealed: nothing writes to it, so it is always current.
// - A tensor has one value: its backing holds it exactly, so all readers get the same numbers.
#pragma once

#include "dispatcher/lazy/graph.h"
#include "dispatcher/lazy/sketch.h"

namespace dropcast::lazy {

// A tensor of any size that `stored` backs, or an undefined one if the window declines it. Nothing
// may write to `stored` again.
at::Tensor record_backing(const at::Tensor& stored, c10::ScalarType dtype, at::IntArrayRef strides);

// The tensor's elements in its backing, if it has one, and strides can reach them there.
at::Tensor backing_of(const at::Tensor& tensor);

// The same, but only if the backing has its elements in another order.
at::Tensor permuted_backing_of(const at::Tensor& tensor);

// A copy that needs no work, since the tensor's backing can back it too. Otherwise undefined.
at::Tensor share_backing(const at::Tensor& tensor, c10::ScalarType dtype, const Layout& layout);

// Has the sketch read backings in place of the storages that they back, where its views can.
void read_backings(const Graph& graph, Sketch& sketch);

// The 16-bit type that holds all the values which the sketch reads, if there is one.
std::optional<codegen::Type> short_type_of_operands(const Graph& graph, const Sketch& sketch);

// For an operator of ATen's that only reads: floats that die with the call, so that one look at a
// tensor does not double its memory. Undefined if the storage had better get its own.
at::Tensor temporary_copy_of(const at::Tensor& tensor);

// For a pending result that rests on a layer's scaled fp16 one, and on nothing else of its size.
void note_stored_in_fp16(const at::Tensor& tensor);

// That of its backing or of such a result, or else its own.
c10::ScalarType stored_dtype_of(const at::Tensor& tensor);

}  // namespace dropcast::lazy
