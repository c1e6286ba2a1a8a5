// Tells dropcast's own events and waits from the job's.
#pragma once

#include <utility>

#include "dispatcher/state/thread.h"

namespace dropcast {

// While it lives, this thread's events and waits are dropcast's own. They vouch for no work of the
// job's, so what is pending stays so, and takes no memory.
class OwnWaits {
 public:
  OwnWaits() = default;
  OwnWaits(const OwnWaits&) = delete;
  OwnWaits& operator=(const OwnWaits&) = delete;
  ~OwnWaits() { this_thread().waits_for_itself = before_; }

 private:
  bool before_ = std::exchange(this_thread().waits_for_itself, true);
};

}  // namespace dropcast
