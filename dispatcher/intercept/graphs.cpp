#include "dispatcher/intercept/graphs.h"

#include "dispatcher/lazy/window.h"
#include "dispatcher/state/captures.h"
#include "dispatcher/torch/cuda_events.h"
#include "dispatcher/torch/device.h"
#include "dispatcher/torch/streams.h"
#include "dispatcher/weights/weight_cache.h"

namespace dropcast {
namespace {

void begin_capture() {
  lazy::flush(lazy::Extent::all);
  note_capture_begun();
}

void begin_replay() {
  lazy::flush(lazy::Extent::unbacked);
  weight_cache::expire_for_unseen_writes(current_stream(c10::Device(c10::kCUDA)));
}

}  // namespace

void watch_graphs_and_streams() {
  internals::listen_to_cuda({
      .capture_begins = begin_capture,
      .capture_ends = [] { lazy::flush(lazy::Extent::all); },
      .capture_ended = note_capture_ended,
      .replay_begins = begin_replay,
      .stream_chosen = note_stream,
  });
}

}  // namespace dropcast
