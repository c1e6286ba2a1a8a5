#include "dispatcher/lazy/planner/stores.h"

#include <c10/util/SmallVector.h>

#include <algorithm>

#include "policies/fusible.h"

namespace dropcast::lazy {
namespace {

void note_visits(const Snapshot& snapshot, const std::vector<Trace>& traces, Stores& stores) {
  for (const Trace& trace : traces) {
    for (int place = 0; place < trace.visits.size(); ++place) {
      const Visit& visit = trace.visits[place];
      if (!visit.node->is_pending()) continue;
      const NodeIndex index = snapshot.index_of(*visit.node);
      stores.fates[index] = Fate::fused;
      if (traces.size() == 1 && trace.may_store(visit)) stores.whole_visits[index] = place;
    }
  }
}

// A node is needed afterwards if the job may read it, or if a node that stays pending does.
template <typename Predicate>
std::vector<bool> needed_afterwards(const Snapshot& snapshot, const Stores& stores,
                                    Predicate is_stored) {
  std::vector<bool> needed(snapshot.nodes.size());
  for (NodeIndex index = snapshot.root(); index >= 0; --index) {
    const Node& node = snapshot.nodes[index];
    needed[index] = needed[index] || node.is_needed_outside();
    const bool stays =
        stores.fates[index] == Fate::untouched || (needed[index] && !is_stored(index));
    for (const Input& input : snapshot.inputs_of(node)) {
      if (stays && input.node != kNoNode) needed[input.node] = true;
    }
  }
  return needed;
}

}  // namespace

Stores choose_stores(const Snapshot& snapshot, std::vector<Trace>& traces) {
  const NodeIndex root = snapshot.root();
  Stores stores{std::vector(snapshot.nodes.size(), Fate::untouched),
                {root},
                std::vector(snapshot.nodes.size(), -1)};
  note_visits(snapshot, traces, stores);
  stores.fates[root] = Fate::stored;
  for (Trace& trace : traces) {
    if (snapshot.nodes[root].bands() == nullptr) trace.store(trace.visits[trace.visits.size() - 1]);
  }

  // At first, this supposes that all that can be stored will be.
  std::vector<bool> needed = needed_afterwards(snapshot, stores, [&](NodeIndex index) {
    return index == root || stores.whole_visits[index] >= 0;
  });
  Trace& only = traces.front();
  for (NodeIndex index = 0; index < root; ++index) {
    const Node& node = snapshot.nodes[index];
    if (node.is_backed || stores.whole_visits[index] < 0 || !needed[index]) continue;
    if (!node.is_wanted && is_cheap(snapshot, index, stores.fates)) {
      stores.fates[index] = Fate::kept;
    } else if (only.can_store()) {
      only.store(only.visits[stores.whole_visits[index]]);
      stores.fates[index] = Fate::stored;
      stores.stored.push_back(index);
    }
  }
  needed = needed_afterwards(snapshot, stores,
                             [&](NodeIndex index) { return stores.fates[index] == Fate::stored; });
  for (NodeIndex index = 0; index < root; ++index) {
    if (stores.fates[index] == Fate::fused && needed[index]) stores.fates[index] = Fate::recomputed;
  }
  return stores;
}

std::optional<RunFirst> find_overwritten_read(const Snapshot& snapshot,
                                              const std::vector<Trace>& traces,
                                              const Stores& stores) {
  for (const NodeIndex writer : stores.stored) {
    const NodeIndex old = snapshot.nodes[writer].overwritten;
    if (old == kNoNode) continue;
    for (const Trace& trace : traces) {
      const Visit& write = trace.visits[writer == snapshot.root() ? trace.visits.size() - 1
                                                                  : stores.whole_visits[writer]];
      for (const Visit& read : trace.visits) {
        if (read.node == &snapshot.nodes[old] && !trace.meet_same_places(read, write)) {
          return RunFirst{snapshot.index_of(*read.reader)};
        }
      }
    }
  }
  return std::nullopt;
}

bool is_cheap(const Snapshot& snapshot, NodeIndex index, std::span<const Fate> fates) {
  const Node& node = snapshot.nodes[index];
  if (!node.may_stay) return false;
  c10::SmallVector<NodeIndex, 16> met{index};
  int64_t input_bytes = 0;
  for (size_t next = 0; next < met.size(); ++next) {
    const Node& each = snapshot.nodes[met[next]];
    if (each.is_superseded) return false;
    if (next > 0 && (!each.is_pending() || (!fates.empty() && fates[met[next]] == Fate::stored))) {
      input_bytes += each.bytes;
      if (!is_cheap_to_keep(input_bytes, node.bytes)) return false;
      continue;
    }
    // These cost more to compute than to load.
    if (each.is<RandomMask>() || each.is<MatrixProduct>() || met.size() > size_t{kDeepestPending})
      return false;
    for (const Input& input : snapshot.inputs_of(each)) {
      if (input.node != kNoNode && std::ranges::find(met, input.node) == met.end())
        met.push_back(input.node);
    }
  }
  return true;
}

}  // namespace dropcast::lazy
