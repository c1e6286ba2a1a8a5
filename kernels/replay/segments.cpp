#include "kernels/replay/segments.h"

namespace dropcast::replay {

Counts& Counts::operator+=(const Counts& other) {
  for (const auto count : {&Counts::matched, &Counts::unmatched, &Counts::segments,
                           &Counts::graph_launches, &Counts::updated}) {
    this->*count += other.*count;
  }
  return *this;
}

size_t Segments::Known::weight() const {
  size_t nodes = 1;
  for (const Recording& each : by_turn) nodes += each.commands.size();
  return nodes;
}

Segments::Recording& Segments::recording_for(uint64_t hash, uint64_t epoch) {
  constexpr size_t kMostTurns = 32;
  Known& known = known_[hash];
  if (std::exchange(known.epoch, epoch) != epoch || known.turn == kMostTurns) known.turn = 0;
  if (known.turn == known.by_turn.size()) known.by_turn.emplace_back();
  return known.by_turn[known.turn++];
}

bool Segments::bring_up_to_date(Recording& recording, const CommandList& commands) {
  if (!recording.commands.has_functions_of(commands)) return false;  // two hashes are equal
  for (size_t node = 0; node < commands.size(); ++node) {
    if (!recording.commands.update(node, commands[node])) continue;
    ++counts_.updated;
    if (!recording.graph->update(node, commands[node])) return false;
  }
  return true;
}

bool Segments::run_as_graph(Recording& recording, const CommandList& commands, void* stream) {
  constexpr int64_t kCostOfNode = 2;
  if (!recording.graph) {
    if (!std::exchange(recording.has_come, true) ||
        !budget_.spend(kCostOfNode * static_cast<int64_t>(commands.size()))) {
      return false;
    }
    recording.graph = executor_.build(commands);
    if (!recording.graph) return false;
    recording.commands = commands;
    known_.add_weight(commands.size());
    ++counts_.segments;
  }
  if (bring_up_to_date(recording, commands) && recording.graph->launch(stream)) return true;
  recording = {};
  return false;
}

void Segments::run(const Segment& segment) {
  const auto& [commands, stream, hash, epoch] = segment;
  const auto count = static_cast<int64_t>(commands.size());
  if (commands.size() >= executor_.shortest_graph()) {
    if (run_as_graph(recording_for(hash, epoch), commands, stream)) {
      counts_.matched += count;
      ++counts_.graph_launches;
      return budget_.earn(count, 0);
    }
    ++misses_;
  }
  counts_.unmatched += count;
  budget_.earn(0, count);
  for (size_t i = 0; i < commands.size(); ++i) executor_.launch(commands[i], stream);
}

}  // namespace dropcast::replay
