// Note [The weight cache]
//
// A server that answers a thousand requests would cast each weight a thousand times. A copy that is
// kept saves that, but goes stale at `weight.data.mul_(0.5)`, which changes no version number.
// There, the write passes our key and drops the copy, and the next `layer(x)` casts the weight
// again.
//
// 16-bit copies of weights are kept from one use to the next. An entry holds one weight, or one
// RNN's flat buffer, and dies with the weight. It holds data only: each use gets a new autograd
// node, so gradients are summed in fp32.
//
// A copy is served only if every write to its source would have been seen. Version counters miss
// `.data` and fused optimizers, so each write that passes our key drops the copies of that storage.
// Where writes may have had no operator, copies expire: trainable weights at a step and after a
// backward pass, unless our own update has made the copy, and all of them at a graph's replay. A
// thread that is off passes no key, so its mere use of a weight counts. Exposed memory is never
// cached, and the cache is bypassed under capture, tracing and dispatch modes.
//
// A miss recasts, in few launches, all the weights that were in use when they went stale. Streams
// keep their order: it leaves out those last written on another stream or by a collective, and a
// copy that is used on another stream is awaited there.
//
// At its byte limit the cache takes no new entries. Evicting would not help, since a model uses its
// weights in a cycle.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/Storage.h>
#include <c10/util/SmallVector.h>

#include "dispatcher/tensors/packing.h"
#include "dispatcher/torch/raw_tensor.h"

namespace dropcast::weight_cache {

// A buffer with the weights' current values in `dtype`, ready for the current stream. Null if
// they cannot be cached. A miss recasts every stale weight that is likely to be needed next.
c10::Storage fetch(at::TensorList weights, const Packing& packing, c10::ScalarType dtype);
c10::Storage fetch(const at::Tensor& weight, c10::ScalarType dtype);
// A convolution's contiguous weight as a channels-last tensor. Undefined if it cannot be cached.
at::Tensor fetch_channels_last(const at::Tensor& weight, c10::ScalarType dtype);
// A plain matrix in both of FP8's layouts, which take as much room as one 16-bit copy.
c10::Storage fetch_fp8(const at::Tensor& weight);
// A plain tensor in fp16, with its factor.
c10::Storage fetch_scaled(const at::Tensor& weight);

// The tensors that one operator writes to. Their copies are dropped when it is done, by storage:
// the version counter misses `.data` writes and fused optimizers.
class Writes {
 public:
  // `finish_later`: the writes may still be under way when the operator returns.
  explicit Writes(bool finish_later) : finish_later_(finish_later) {}
  Writes(const Writes&) = delete;
  Writes& operator=(const Writes&) = delete;
  ~Writes();

  void add(const c10::Storage& storage);
  void add(const at::TensorBase& tensor) { add(storage_of(tensor)); }

 private:
  c10::SmallVector<const c10::StorageImpl*, 4> storages_;
  bool finish_later_;
};

// For memory that can change unseen from now on.
void never_cache(const c10::Storage& storage);

// A thread that is off has reached this memory, perhaps to write. Nothing will tell when it is
// done, so if `others_cast` meanwhile, a weight that lies there is never cached again.
void note_unwatched_use(const c10::Storage& storage, bool others_cast);

// Gradients are followed by updates, which may go through raw pointers. So trainable weights
// expire at their first use after a backward pass.
void note_backward();
void expire_trainable();
// Drops every copy, as after a time when writes were not watched.
void expire_all();
// The same, for work that is about to start on `stream` and may write anywhere.
void expire_for_unseen_writes(c10::Stream stream);

struct Statistics {
  int64_t hits = 0;
  int64_t recasts = 0;
  int64_t bytes = 0;
};
Statistics statistics();

}  // namespace dropcast::weight_cache
