#include "dispatcher/state/captures.h"

#include <atomic>

#include "kernels/forks.h"

namespace dropcast {
namespace {

struct CapturesUnderWay : std::atomic<int> {};

}  // namespace

void note_capture_begun() {
  ++kernels::per_process<CapturesUnderWay>();
}

void note_capture_ended() {
  --kernels::per_process<CapturesUnderWay>();
}

bool is_any_capture_under_way() {
  return kernels::per_process<CapturesUnderWay>() > 0;
}

}  // namespace dropcast
