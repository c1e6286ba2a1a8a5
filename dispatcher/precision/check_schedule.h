// Which calls of a layer or a compiled graph the guard checks. Its user holds a lock.
#pragma once

#include <c10/core/GradMode.h>

#include <array>
#include <optional>
#include <utility>

#include "dispatcher/state/phase.h"
#include "policies/guard.h"

namespace dropcast::precision {

class CheckSchedule {
 public:
  // Counts a call. `versions` is the sum of those of its weights.
  bool is_due(uint64_t versions) {
    // Evaluation and generation do other things with a result than training does.
    const bool is_turn = is_guarded_call(++calls_.at(c10::GradMode::is_enabled() ? 1 : 0));
    // Weights that change with no training have been loaded, and may be any others.
    const bool has_changed = std::exchange(versions_, versions).value_or(versions) != versions;
    const int64_t progress = progress_of_training();
    const bool is_loaded = std::exchange(progress_, progress) == progress && has_changed;
    return (is_loaded && is_guarded_load(++loads_)) || is_turn;
  }

 private:
  std::array<uint64_t, 2> calls_{};  // by grad mode
  uint64_t loads_ = 0;
  std::optional<uint64_t> versions_;
  int64_t progress_ = 0;
};

}  // namespace dropcast::precision
