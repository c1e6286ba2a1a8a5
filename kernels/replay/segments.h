// Matches a run of commands against earlier ones, and launches it as their graph.
#pragma once

#include <atomic>

#include "kernels/replay/budget.h"
#include "kernels/replay/executor.h"
#include "kernels/replay/recent.h"

namespace dropcast::replay {

struct Counts {
  int64_t matched = 0;    // commands that ran in a graph
  int64_t unmatched = 0;  // and those that ran one by one
  int64_t segments = 0;   // graphs that have been built
  int64_t graph_launches = 0;
  int64_t updated = 0;  // nodes

  Counts& operator+=(const Counts& other);
};

struct Segment {
  CommandList commands;
  void* stream = nullptr;
  uint64_t hash = 0;   // of its functions
  uint64_t epoch = 0;  // which changes between a loop's steps
};

// Its user holds a lock.
class Segments {
 public:
  Segments(Executor& executor, Budget& budget) : executor_(executor), budget_(budget) {}

  void run(const Segment& segment);
  void forget() { known_.clear(); }
  const Counts& counts() const { return counts_; }
  // Segments that were long enough for a graph, and had none. This needs no lock.
  int64_t misses() const { return misses_.load(std::memory_order_relaxed); }

 private:
  static constexpr size_t kMostNodes = 1 << 16;

  struct Recording {
    CommandList commands;  // as the graph has them
    std::unique_ptr<Graph> graph;
    bool has_come = false;
  };
  // A model's blocks all have the same functions. Each gets a graph of its own, in which few
  // addresses change from one step to the next.
  struct Known {
    std::vector<Recording> by_turn;
    size_t turn = 0;
    uint64_t epoch = 0;

    size_t weight() const;
  };

  Recording& recording_for(uint64_t hash, uint64_t epoch);
  bool run_as_graph(Recording& recording, const CommandList& commands, void* stream);
  bool bring_up_to_date(Recording& recording, const CommandList& commands);

  Executor& executor_;
  Budget& budget_;
  Recent<uint64_t, Known> known_{kMostNodes};
  Counts counts_;
  std::atomic<int64_t> misses_{0};
};

}  // namespace dropcast::replay
