#include "dispatcher/state/captures.h"

#include <atomic>

#include "support/forks.h"

namespace dropcast {
namespace {

struct CapturesUnderWay : std::atomic<int> {};

}  // namespace

void note_capture_begun() {
  ++per_process<CapturesUnderWay>();
}

void note_capture_ended() {
  --per_process<CapturesUnderWay>();
}

bool is_any_capture_under_way() {
  return per_process<CapturesUnderWay>() > 0;
}

}  // namespace dropcast
