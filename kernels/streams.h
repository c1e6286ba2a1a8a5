// Gives a tensor other memory without the job's streams being able to tell.
//
// The job has ordered its streams, and told the allocator, with the old memory in mind. PyTorch
// does not say which streams a tensor is used on, so each stream that the job has used counts.
#pragma once

#include <c10/core/Event.h>
#include <c10/core/Storage.h>
#include <c10/core/Stream.h>
#include <c10/util/FunctionRef.h>

#include <memory>

namespace dropcast::kernels {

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

// What the job's own order of streams already ensures for a copy on the current one.
enum class Ordered : uint8_t {
  not_at_all,
  after_writes,  // but other streams may read without waiting for it
  fully,         // the job is about to write all of the memory here
  by_capture,    // the memory belongs to the graph that is being captured, and the copy joins it
};

// Runs `copy`, whose result will stand in for `old`. Unless the order is `by_capture`, it really
// runs even during a capture, on the default stream.
c10::Storage copy_to_replace(const c10::Storage& old, Ordered order,
                             c10::function_ref<c10::Storage()> copy);

// Whether the job has used no stream but this one, the default. Memory that was made there can then
// be replaced without `copy_to_replace`, and any stream that comes later will wait.
bool replaces_on_only_stream(c10::Stream stream);

}  // namespace dropcast::kernels
