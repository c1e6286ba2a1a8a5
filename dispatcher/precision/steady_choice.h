// A choice about a layer that changes only where no checkpoint can notice.
//
// A checkpoint must save the same tensors when it recomputes as it did at first. So the choice does
// not change between two calls inside checkpoints with no backward pass between, and a layer is
// recomputed as it was before later changes.
#pragma once

#include <c10/core/GradMode.h>

#include <optional>
#include <utility>
#include <vector>

#include "dispatcher/state/phase.h"
#include "dispatcher/tensors/history.h"
#include "dispatcher/torch/autograd_state.h"

namespace dropcast::precision {

// Its owner has the lock.
template <typename Value>
class SteadyChoice {
 public:
  explicit SteadyChoice(Value first) : current_(std::move(first)) {}

  // For this call.
  Value decide(Value wanted) {
    if (const auto node = internals::running_node_position()) return as_it_was_for(*node);
    if (wanted != current_ && !is_held()) change_from(internals::next_node_position(), wanted);
    return current_;
  }

  // For a call that has been made again. It was the latest, and the choice was not held before it.
  void change_from(internals::GraphPosition position, Value wanted) {
    if (wanted == current_) return;
    if (changes_.size() == kMostChanges) changes_.erase(changes_.begin());
    changes_.push_back({position, std::exchange(current_, wanted)});
  }

  bool is_held() const { return pass_before_checkpoint_ == latest_backward_pass(); }

  // Once the call's choice is final.
  void note_call() {
    if (saved_tensors_are_hooked() && c10::GradMode::is_enabled() &&
        internals::backward_pass_id() < 0) {
      pass_before_checkpoint_ = latest_backward_pass();
    }
  }

 private:
  static constexpr size_t kMostChanges = 64;

  struct Change {
    internals::GraphPosition position;
    Value before;
  };

  // A reentrant checkpoint's node is older than its own layers, and saves nothing of theirs.
  Value as_it_was_for(internals::GraphPosition node) const {
    if (!saved_tensors_are_hooked()) return current_;
    for (const auto& [position, before] : changes_) {
      if (node.thread == position.thread && node.sequence < position.sequence) return before;
    }
    return current_;
  }

  Value current_;
  std::vector<Change> changes_;
  std::optional<int> pass_before_checkpoint_;  // the latest backward pass, at the last such call
};

}  // namespace dropcast::precision
