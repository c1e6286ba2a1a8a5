// Decides which launches are queued, and holds each GPU's queue. See Note [Replay].
#pragma once

#include <c10/core/Storage.h>
#include <c10/core/Stream.h>

#include "dispatcher/launch/gpus.h"
#include "kernels/codegen/tape.h"

namespace dropcast::replay {

// Once nothing can overtake a queue unseen. Until then, nothing is queued.
void start_on_gpus();
// Empty if launches can be queued. CUDA must have started.
std::string_view why_off_on_gpus();
// For benchmarks, which compare within one process.
void pause_on_gpus(bool pauses);

// Null if this thread's work for the stream may not be queued. All queues are then submitted.
runtime::Replayer* replayer_for(c10::Stream stream);

// For anything that an Encoder runs.
template <typename Work>
auto encode(const Work& work, c10::Stream stream) {
  return encoder_of(stream).run(work, replayer_for(stream));
}

// On the CPU, the launches of one schedule are a segment. They run at the end of `submit_on_cpu`.
void interpret_later(const codegen::Tape& tape, const void* identity);
void submit_on_cpu();

// These are for the queues of all GPUs.
void submit();
// Returns the status of a launch that has failed since the last wait, or else 0.
int before_wait();
void end_step();
void forget_library_calls();

// Code outside PyTorch may use exposed memory at any time. So the rest of an operator that touches
// some is not queued.
void note_use_of(const c10::Storage& storage);
void begin_operator();

Counts counts();
// How many segments have ended early, and how many had no graph. This waits for no launch.
struct Setbacks {
  int64_t interruptions = 0;
  int64_t misses = 0;
};
Setbacks setbacks();

}  // namespace dropcast::replay
