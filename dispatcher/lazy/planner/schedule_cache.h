// Remembers what was decided for each snapshot, so that a window is planned once.
#pragma once

#include <unordered_map>

#include "dispatcher/lazy/planner/schedule.h"
#include "policies/settings/options.h"

namespace dropcast::lazy {

class ScheduleCache {
 public:
  // It holds until the next call. A new schedule is written to stderr, as `printing` asks.
  Decision& decide(const Snapshot& snapshot, Printing printing);

  int64_t schedules_planned() const { return schedules_planned_; }

 private:
  struct Hash {
    size_t operator()(const Snapshot& snapshot) const;
  };

  std::unordered_map<Snapshot, Decision, Hash> decisions_;
  int64_t schedules_planned_ = 0;
};

}  // namespace dropcast::lazy
