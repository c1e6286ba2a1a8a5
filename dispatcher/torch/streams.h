// Keeps work that dropcast adds in order with the job's streams.
//
// PyTorch does not say which streams a tensor is used on, so each stream that the job has used
// counts.
#pragma once

#include <c10/core/Event.h>
#include <c10/core/Storage.h>
#include <c10/core/Stream.h>
#include <c10/util/FunctionRef.h>

#include <memory>

namespace dropcast {

// A point in a GPU stream's work. After each use, a bare c10::Event goes back to the thread's
// current GPU in a way that creates a context there, even if the job has never used that GPU.
class StreamEvent {
 public:
  // Records the work that the stream has so far.
  explicit StreamEvent(c10::Stream stream);
  StreamEvent(const StreamEvent&) = delete;
  StreamEvent& operator=(const StreamEvent&) = delete;
  ~StreamEvent();

  // Makes `later` wait for that work.
  void block(c10::Stream later) const;
  // Makes the host wait for it.
  void wait() const;

 private:
  c10::Device device_;
  std::unique_ptr<c10::Event> event_;
};

// The job is about to work on this stream.
void note_stream(c10::Stream stream);

// Makes `later` wait for the work that `earlier` has so far.
void order_streams(c10::Stream earlier, c10::Stream later);

// Keeps the allocator from reusing the memory before the stream is done with it.
void record_stream(const c10::Storage& storage, c10::Stream stream);

// For work that the job thinks an earlier event has covered. Its other streams on that GPU now wait
// for it, and so will any that it begins to use.
void order_others_after(c10::Stream stream);

// Whether the stream is the default one or one of PyTorch's own. Any other may be destroyed.
bool lives_for_good(c10::Stream stream);

// For a stream that PyTorch did not make.
c10::Stream external_stream(void* handle, c10::Device device);

}  // namespace dropcast
