#include "dispatcher/state/captures.h"

#include <atomic>

#include "dispatcher/state/job.h"
#include "kernels/device.h"
#include "kernels/forks.h"

namespace dropcast {
namespace {

struct Captures {
  std::atomic<int> under_way{0};
  std::atomic<uint64_t> begun{0};
};

Captures& captures() {
  return kernels::per_process<Captures>();
}

}  // namespace

void note_capture_begun() {
  ++captures().begun;
  ++captures().under_way;
  Job::hold_slow_path();
}

void note_capture_ended() {
  --captures().under_way;
  Job::release_slow_path();
}

bool is_any_capture_under_way() {
  return captures().under_way > 0;
}

uint64_t current_capture(c10::Device device) {
  const bool is_captured = is_any_capture_under_way() && device.is_cuda() &&
                           kernels::is_capturing(kernels::current_stream(device));
  return is_captured ? captures().begun.load() : 0;
}

}  // namespace dropcast
