#include "dispatcher/lazy/planner/schedule_cache.h"

#include <c10/util/hash.h>
#include <fmt/format.h>

#include "dispatcher/lazy/planner/planner.h"
#include "dispatcher/lazy/planner/schedule_text.h"

namespace dropcast::lazy {

// These fields tell most snapshots apart, and the table compares the rest.
size_t ScheduleCache::Hash::operator()(const Snapshot& snapshot) const {
  size_t hash = 0;
  for (const Node& node : snapshot.nodes) {
    const size_t kind =
        node.is<Pointwise>() ? static_cast<size_t>(node.as<Pointwise>().formula) : 0;
    hash = c10::hash_combine(hash,
                             c10::get_hash(node.bytes, kind, node.box.sizes[0], node.is_awaited));
  }
  for (const Input& input : snapshot.inputs) hash = c10::hash_combine(hash, input.view.offset);
  return hash;
}

Decision& ScheduleCache::decide(const Snapshot& snapshot, Printing printing) {
  // Shapes that never repeat would otherwise fill the memory. This many take about 30 MB.
  constexpr size_t kMostDecisions = 4096;
  if (const auto found = decisions_.find(snapshot); found != decisions_.end()) return found->second;
  if (decisions_.size() == kMostDecisions) decisions_.clear();
  Decision& decision = decisions_.emplace(snapshot, plan(snapshot)).first->second;
  if (const auto* const schedule = std::get_if<Schedule>(&decision)) {
    ++schedules_planned_;
    if (printing != Printing::off) {
      fmt::print(stderr, "dropcast: schedule {}\n{}{}", schedules_planned_,
                 text_of(snapshot, *schedule),
                 printing == Printing::source ? sources_of(*schedule) : "");
    }
  }
  return decision;
}

}  // namespace dropcast::lazy
