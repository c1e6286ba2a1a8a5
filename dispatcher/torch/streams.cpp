#include "dispatcher/torch/streams.h"

#include <c10/core/DeviceGuard.h>
#include <c10/core/StreamGuard.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <vector>

#include "dispatcher/torch/device.h"
#include "support/forks.h"

namespace dropcast {
namespace {

using Streams = std::vector<c10::Stream>;

struct JobStreams {
  std::mutex mutex;
  Streams side_streams;
  std::atomic<bool> has_late_work{false};
};

// PyTorch's own streams have odd numbers.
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

void StreamEvent::wait() const {
  const c10::DeviceGuard guard(device_);
  event_->synchronize();
}

void note_stream(c10::Stream stream) {
  if (!is_pooled(stream)) return;
  JobStreams& job = per_process<JobStreams>();
  {
    const std::lock_guard lock(job.mutex);
    if (std::ranges::find(job.side_streams, stream) != job.side_streams.end()) return;
    job.side_streams.push_back(stream);
  }
  // It may have waited for a tensor that was computed only afterwards.
  if (!job.has_late_work || is_capturing(stream)) return;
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

void order_others_after(c10::Stream stream) {
  if (is_capturing(stream)) return;
  per_process<JobStreams>().has_late_work = true;
  for (const c10::Stream other : less_captured(streams_beside(stream)))
    order_streams(stream, other);
}

c10::Stream external_stream(void* handle, c10::Device device) {
  return c10::Stream(c10::Stream::UNSAFE, device, reinterpret_cast<c10::StreamId>(handle));
}

bool lives_for_good(c10::Stream stream) {
  return stream.id() == 0 || is_pooled(stream);
}

}  // namespace dropcast
