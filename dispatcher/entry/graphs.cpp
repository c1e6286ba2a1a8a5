#include "dispatcher/entry/graphs.h"

#include <ATen/Context.h>

#include <mutex>

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/cuda_events.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/state/exposed_memory.h"
#include "kernels/device.h"
#include "kernels/forks.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"
#include "kernels/streams.h"

namespace dropcast {
namespace {

// Nothing is made channels-last during a capture, so cuDNN may have timed only the other layout. It
// cannot time one now.
struct BenchmarkHold {
  std::mutex mutex;
  bool is_held = false;
};

c10::Stream current_cuda_stream() {
  return kernels::current_stream(c10::Device(c10::kCUDA));
}

void begin_capture() {
  deferred::flush_all();
  // Memory that is replaced beside the capture is copied on the default stream.
  const c10::Stream stream = current_cuda_stream();
  if (!kernels::is_capturing(stream)) {
    kernels::order_streams(stream, c10::Stream(c10::Stream::DEFAULT, stream.device()));
  }
  BenchmarkHold& hold = kernels::per_process<BenchmarkHold>();
  const std::lock_guard lock(hold.mutex);
  note_capture_begun();
  if (kernels::layout_counts().converted > 0 && at::globalContext().benchmarkCuDNN()) {
    hold.is_held = true;
    at::globalContext().setBenchmarkCuDNN(false);
  }
}

void end_capture() {
  BenchmarkHold& hold = kernels::per_process<BenchmarkHold>();
  const std::lock_guard lock(hold.mutex);
  note_capture_ended();
  if (!is_any_capture_under_way() && std::exchange(hold.is_held, false)) {
    at::globalContext().setBenchmarkCuDNN(true);
  }
}

void begin_replay() {
  deferred::flush_all();
  weight_cache::expire_for_unseen_writes(current_cuda_stream());
}

bool is_16bit_memory(const at::Tensor& tensor) {
  return is_16bit(tensor.scalar_type()) && kernels::is_plain(tensor);
}

}  // namespace

void watch_graphs_and_streams() {
  internals::listen_to_cuda({
      .capture_begins = begin_capture,
      .capture_ended = end_capture,
      .replay_begins = begin_replay,
      .stream_chosen = kernels::note_stream,
  });
}

CapturedCall::CapturedCall(const Call& call)
    : call_(call), capture_(current_capture(c10::Device(call.device()))) {
  if (capture_ == 0) return;
  call.visit([&](const Slot& /*slot*/, const at::Tensor& tensor) { arguments_.push_back(tensor); });
}

// Not sooner, so that the call itself can still widen a tensor from outside the graph.
void CapturedCall::finish() const {
  if (capture_ == 0) return;
  for (const at::Tensor& argument : arguments_) {
    if (is_16bit_memory(argument)) expose(argument.storage());
  }
  call_.visit_results([&](const at::Tensor& result) {
    if (is_16bit_memory(result)) expose(result.storage(), capture_);
  });
}

}  // namespace dropcast
