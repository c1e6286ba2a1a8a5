#include "dispatcher/report/node_sites.h"

#include <c10/util/hash.h>

#include <mutex>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "support/forks.h"

namespace dropcast::check {
namespace {

constexpr size_t kNodesInAGeneration = size_t{1} << 16;

// Nothing says when a node has died. So once `recent` is full, it takes the place of `older`.
struct NodeSites {
  using Key = std::tuple<uint64_t, uint64_t>;
  using Table = std::unordered_map<Key, Site*, c10::hash<Key>>;
  std::mutex mutex;
  Table recent;
  Table older;
};

}  // namespace

void remember_site_of(internals::GraphPosition node, Site& site) {
  auto& sites = per_process<NodeSites>();
  const std::lock_guard lock(sites.mutex);
  if (sites.recent.size() == kNodesInAGeneration) sites.older = std::exchange(sites.recent, {});
  sites.recent[{node.thread, node.sequence}] = &site;
}

Site* site_of(internals::GraphPosition node) {
  auto& sites = per_process<NodeSites>();
  const std::lock_guard lock(sites.mutex);
  for (const NodeSites::Table* table : {&sites.recent, &sites.older}) {
    const auto found = table->find({node.thread, node.sequence});
    if (found != table->end()) return found->second;
  }
  return nullptr;
}

}  // namespace dropcast::check
