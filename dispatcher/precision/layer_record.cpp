#include "dispatcher/precision/layer_record.h"

#include <c10/util/hash.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>

#include "dispatcher/call/operands.h"
#include "dispatcher/precision/layer_places.h"
#include "dispatcher/torch/raw_tensor.h"
#include "dispatcher/torch/stack_fingerprint.h"
#include "support/forks.h"

namespace dropcast::precision {
namespace {

struct Records {
  std::mutex mutex;
  std::unordered_map<size_t, std::shared_ptr<LayerRecord>> by_line;
  std::vector<MovedLayers> moved;
  std::atomic<uint64_t> checks{0};
};

std::atomic<uint64_t> all_climbs{0};

Records& records() {
  return per_process<Records>();
}

// A C++ job has no line to go by, and one line may serve layers of many widths.
std::shared_ptr<LayerRecord> record_of_line(const Call& call) {
  size_t line =
      c10::get_hash(internals::stack_fingerprint(/*most_frames=*/1).value_or(0), call.plan().name);
  if (const c10::IValue* const equation = call.find("equation")) {
    line = c10::hash_combine(line, c10::get_hash(equation->toStringRef()));
  }
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    // bmm calls its second factor so too, whose size changes with the batch.
    if (slot.role == Role::weight && call.plan().layer_form != Form::product)
      line = c10::hash_combine(line, tensor.numel());
  });
  const std::lock_guard lock(records().mutex);
  std::shared_ptr<LayerRecord>& record = records().by_line[line];
  if (!record) record = std::make_shared<LayerRecord>(/*is_of_line=*/true);
  return record;
}

}  // namespace

std::shared_ptr<LayerRecord> LayerRecord::of(const Call& call) {
  const std::shared_ptr<LayerRecord> record = of_parameter(call);
  return record ? record : record_of_line(call);
}

std::shared_ptr<LayerRecord> LayerRecord::of_parameter(const Call& call) {
  std::shared_ptr<LayerRecord> record;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    // An input can be a leaf too, and a new one at each call.
    const bool is_weight = slot.role == Role::weight && is_parameter(tensor) &&
                           call.plan().layer_form != Form::product;
    if (!record && (is_weight || is_python_parameter(tensor))) record = of_weight(tensor);
  });
  return record;
}

std::shared_ptr<LayerRecord> LayerRecord::of_weight(const at::Tensor& weight) {
  std::shared_ptr<LayerRecord> record;
  with_place_of(weight, [&](LayerPlace& place) {
    if (!place.record) place.record = std::make_shared<LayerRecord>(/*is_of_line=*/false);
    record = place.record;
  });
  return record;
}

Rung LayerRecord::needed() {
  const std::lock_guard lock(mutex_);
  return needed_;
}

std::optional<Rung> LayerRecord::decide(bool is_ruled) {
  const std::lock_guard lock(mutex_);
  return rung_.decide(is_ruled ? std::nullopt : std::optional(needed_));
}

bool LayerRecord::is_due_for_a_check(const Call& call) {
  uint64_t versions = 0;
  call.visit([&](const Slot& slot, const at::Tensor& tensor) {
    const bool is_own = (slot.role == Role::weight || slot.role == Role::bias) &&
                        call.plan().layer_form != Form::product;
    if (!is_of_line_ && (is_own || is_python_parameter(tensor))) versions += version_of(tensor);
  });
  const std::lock_guard lock(mutex_);
  const bool is_due = schedule_.is_due(versions);
  uint64_t& latest = this_thread().check_of_latest_layer;
  if (!is_of_line_) {
    latest = is_due ? ++records().checks : 0;
    return is_due;
  }
  // One line serves all of a model's blocks, so it is checked along with each of them.
  const bool follows = latest != 0 && std::exchange(followed_check_, latest) != latest;
  return is_due || follows;
}

void LayerRecord::climb(const Move& move) {
  {
    const std::lock_guard lock(mutex_);
    if (move.rung <= needed_) return;
    needed_ = move.rung;
  }
  ++all_climbs;
  const std::lock_guard lock(records().mutex);
  std::vector<MovedLayers>& moved = records().moved;
  const auto alike = std::ranges::find_if(moved, [&](const MovedLayers& each) {
    return each.move.site == move.site && each.move.rung == move.rung &&
           each.move.reason == move.reason;
  });
  if (alike == moved.end()) return moved.push_back({move, 1});
  ++alike->count;
  alike->move.share = std::max(alike->move.share, move.share);
}

LayerRecord::Turn LayerRecord::note_call() {
  const std::lock_guard lock(mutex_);
  const Turn call{++calls_, internals::next_node_position(), rung_.is_held()};
  rung_.note_call();
  return call;
}

bool LayerRecord::may_repeat(const Turn& call) {
  const std::lock_guard lock(mutex_);
  return call.number == calls_ && !call.was_held;
}

void LayerRecord::note_repeated(const Turn& call) {
  const std::lock_guard lock(mutex_);
  rung_.change_from(call.position, needed_);
}

uint64_t count_of_climbs() {
  return all_climbs;
}

void forget_lines() {
  const std::lock_guard lock(records().mutex);
  records().by_line.clear();
}

std::vector<MovedLayers> moved_layers() {
  const std::lock_guard lock(records().mutex);
  return records().moved;
}

}  // namespace dropcast::precision
