#include "dispatcher/entry/graphs.h"

#include "dispatcher/cache/weight_cache.h"
#include "dispatcher/deferred/window.h"
#include "dispatcher/internals/cuda_events.h"
#include "dispatcher/state/captures.h"
#include "kernels/device.h"
#include "kernels/streams.h"

namespace dropcast {
namespace {

void begin_capture() {
  deferred::flush(deferred::Extent::all);
  note_capture_begun();
}

void begin_replay() {
  deferred::flush(deferred::Extent::unbacked);
  weight_cache::expire_for_unseen_writes(kernels::current_stream(c10::Device(c10::kCUDA)));
}

}  // namespace

void watch_graphs_and_streams() {
  internals::listen_to_cuda({
      .capture_begins = begin_capture,
      .capture_ends = [] { deferred::flush(deferred::Extent::all); },
      .capture_ended = note_capture_ended,
      .replay_begins = begin_replay,
      .stream_chosen = kernels::note_stream,
  });
}

}  // namespace dropcast
