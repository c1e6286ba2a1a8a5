#include "dispatcher/graphs.h"

#include <ATen/Context.h>

#include <atomic>
#include <mutex>

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/exposed_memory.h"
#include "dispatcher/internals/cuda_events.h"
#include "kernels/device.h"
#include "kernels/forks.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"
#include "kernels/streams.h"

namespace dropcast {
namespace {

struct Captures {
  std::mutex mutex;
  std::atomic<int> underway{0};
  std::atomic<uint64_t> begun{0};
  bool holds_benchmark_off = false;
};

c10::Stream current_cuda_stream() {
  return kernels::current_stream(c10::Device(c10::kCUDA));
}

void begin_capture() {
  // Memory that is replaced beside the capture is copied on the default stream.
  const c10::Stream stream = current_cuda_stream();
  if (!kernels::is_capturing(stream)) {
    kernels::order_streams(stream, c10::Stream(c10::Stream::DEFAULT, stream.device()));
  }
  Captures& captures = kernels::per_process<Captures>();
  const std::lock_guard lock(captures.mutex);
  ++captures.begun;
  ++captures.underway;
  ++reasons_to_watch;
  // A capture is not relaid, so cuDNN may have timed only the other layout. It cannot time one now.
  if (kernels::layout_counts().relaid > 0 && at::globalContext().benchmarkCuDNN()) {
    captures.holds_benchmark_off = true;
    at::globalContext().setBenchmarkCuDNN(false);
  }
}

void end_capture() {
  Captures& captures = kernels::per_process<Captures>();
  const std::lock_guard lock(captures.mutex);
  if (captures.underway == 0) return;  // it began before dropcast was loaded
  --reasons_to_watch;
  if (--captures.underway == 0 && std::exchange(captures.holds_benchmark_off, false)) {
    at::globalContext().setBenchmarkCuDNN(true);
  }
}

bool is_short_memory(const at::Tensor& tensor) {
  return is_short(tensor.scalar_type()) && kernels::is_plain(tensor);
}

}  // namespace

bool watch_graphs_and_streams() {
  return internals::listen_to_cuda({
      .capture_begins = begin_capture,
      .capture_ended = end_capture,
      .replay_begins = [] { weight_cache::expire_for_unseen_writes(current_cuda_stream()); },
      .stream_chosen = kernels::note_stream,
  });
}

uint64_t current_capture(c10::Device device) {
  const Captures& captures = kernels::per_process<Captures>();
  const bool is_captured = captures.underway > 0 && device.is_cuda() &&
                           kernels::is_capturing(kernels::current_stream(device));
  return is_captured ? captures.begun.load() : 0;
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
    if (is_short_memory(argument)) expose(argument.storage());
  }
  call_.visit_results([&](const at::Tensor& result) {
    if (is_short_memory(result)) expose(result.storage(), capture_);
  });
}

}  // namespace dropcast
