// What the guard has learnt of each layer. See Note [The guard].
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dispatcher/call/call.h"
#include "dispatcher/plan/sites.h"
#include "dispatcher/precision/check_schedule.h"
#include "dispatcher/precision/steady_choice.h"
#include "policies/guard.h"

namespace dropcast::precision {

struct Move {
  const Site* site;
  Rung rung;
  Reason reason;
  double share;  // the error, or how many of the rows had near ties
};

class LayerRecord {
 public:
  explicit LayerRecord(bool is_of_line) : is_of_line_(is_of_line) {}

  // It belongs to the call's first parameter. A call with none has that of its line, which is all
  // that a checkpoint's recomputation has in common with its first run. It needs plain tensors.
  static std::shared_ptr<LayerRecord> of(const Call& call);
  // Null if the call has no parameter.
  static std::shared_ptr<LayerRecord> of_parameter(const Call& call);
  // Null if another library uses the tensor's slot.
  static std::shared_ptr<LayerRecord> of_weight(const at::Tensor& weight);

  Rung needed();
  // The rung for this call, or nothing if its module's rule goes before the guard.
  std::optional<Rung> decide(bool is_ruled);
  // Counts a call that could be checked.
  bool is_due_for_a_check(const Call& call);
  void climb(const Move& move);

  struct Turn {
    uint64_t number;
    internals::GraphPosition position;
    bool was_held;
  };
  // Once the call's rung is final.
  Turn note_call();
  // Whether no checkpoint could tell if the call were made again, on another rung.
  bool may_repeat(const Turn& call);
  // After `climb`.
  void note_repeated(const Turn& call);

 private:
  const bool is_of_line_;
  std::mutex mutex_;
  Rung needed_ = Rung::lowered;
  SteadyChoice<std::optional<Rung>> rung_{Rung::lowered};
  uint64_t calls_ = 0;
  CheckSchedule schedule_;
  uint64_t followed_check_ = 0;
};

// It changes whenever any layer climbs.
uint64_t count_of_climbs();

// Layers with no parameter start afresh.
void forget_lines();

struct MovedLayers {
  Move move;  // with the largest share
  int64_t count;
};
// One for each site, rung and reason.
std::vector<MovedLayers> moved_layers();

}  // namespace dropcast::precision
