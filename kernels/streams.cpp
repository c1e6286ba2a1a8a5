#include "kernels/streams.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "kernels/device.h"
#include "kernels/forks.h"

namespace dropcast::kernels {
namespace {

using Streams = std::vector<c10::Stream>;

struct JobStreams {
  std::mutex mutex;
  Streams side_streams;
  std::atomic<bool> has_replaced_memory{false};
};

// PyTorch's own streams have odd numbers and live for good. Any other may be destroyed.
bool is_pooled(c10::Stream stream) {
  return stream.id() % 2 != 0;
}

Streams streams_beside(c10::Stream stream) {
  JobStreams& job = per_process<JobStreams>();
  const std::lock_guard lock(job.mutex);
  Streams found = job.side_streams;
  found.emplace_back(c10::Stream::DEFAULT, stream.device());
  std::erase_if(
      found, [&](c10::Stream each) { return each == stream || each.device() != stream.device(); });
  return found;
}

// A captured stream can have no dealings with work outside its graph.
Streams less_captured(Streams streams) {
  std::erase_if(streams, is_capturing);
  return streams;
}

c10::Storage copy_here(const c10::Storage& old, Ordered order,
                       c10::function_ref<c10::Storage()> copy) {
  const c10::Stream stream = current_stream(old.device());
  const Streams others = streams_beside(stream);
  if (order == Ordered::not_at_all) {
    for (const c10::Stream other : less_captured(others)) order_streams(other, stream);
  }
  c10::Storage fresh = copy();
  if (order == Ordered::not_at_all || order == Ordered::after_writes) {
    per_process<JobStreams>().has_replaced_memory = true;
    for (const c10::Stream other : less_captured(others)) order_streams(stream, other);
  }
  record_stream(old, stream);
  for (const c10::Stream other : others) record_stream(fresh, other);
  return fresh;
}

}  // namespace

StreamEvent::StreamEvent(c10::Stream stream)
    : device_(stream.device()), event_(std::make_unique<c10::Event>(device_.type())) {
  const c10::DeviceGuard guard(device_);
  event_->record(stream);
}

StreamEvent::~StreamEvent() {
  try {
    const c10::DeviceGuard guard(device_);
    event_.reset();
  } catch (const std::exception&) {
    // CUDA is out of reach, as in a forked child. Destroying the event there would abort.
    [[maybe_unused]] const c10::Event* const left = event_.release();
  }
}

void StreamEvent::block(c10::Stream later) const {
  const c10::DeviceGuard guard(later.device());
  event_->block(later);
}

void note_stream(c10::Stream stream) {
  if (!is_pooled(stream)) return;
  JobStreams& job = per_process<JobStreams>();
  {
    const std::lock_guard lock(job.mutex);
    if (std::ranges::find(job.side_streams, stream) != job.side_streams.end()) return;
    job.side_streams.push_back(stream);
  }
  // It may have waited for a tensor whose memory has been replaced since.
  if (!job.has_replaced_memory || is_capturing(stream)) return;
  for (const c10::Stream other : less_captured(streams_beside(stream))) {
    order_streams(other, stream);
  }
}

void order_streams(c10::Stream earlier, c10::Stream later) {
  StreamEvent(earlier).block(later);
}

void record_stream(const c10::Storage& storage, c10::Stream stream) {
  c10::impl::getDeviceGuardImpl(stream.device_type())
      ->recordDataPtrOnStream(storage.data_ptr(), stream);
}

c10::Storage copy_to_replace(const c10::Storage& old, Ordered order,
                             c10::function_ref<c10::Storage()> copy) {
  if (old.device_type() != c10::kCUDA) return copy();
  const c10::Stream current = current_stream(old.device());
  note_stream(current);
  if (order == Ordered::by_capture || !is_capturing(current)) return copy_here(old, order, copy);

  const BesideCapture beside;
  const c10::Stream standard(c10::Stream::DEFAULT, old.device());
  const c10::StreamGuard guard(standard);
  c10::Storage fresh = copy_here(old, Ordered::not_at_all, copy);
  standard.synchronize();  // a graph cannot wait for it
  return fresh;
}

bool replaces_on_only_stream(c10::Stream stream) {
  if (stream.device_type() == c10::kCUDA) per_process<JobStreams>().has_replaced_memory = true;
  return stream.id() == 0 && streams_beside(stream).empty();
}

}  // namespace dropcast::kernels
