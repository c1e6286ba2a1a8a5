#include "dispatcher/state/job.h"

#include "support/invariant.h"

namespace dropcast {

void Job::reset() {
  facts_ &= ~(bit(Fact::uses_scopes) - 1);
}

void Job::hold_slow_path() {
  ++slow_path_holds_;
}

void Job::release_slow_path() {
  const int holds_left = --slow_path_holds_;
  DROPCAST_ASSERT(holds_left >= 0);
}

}  // namespace dropcast
