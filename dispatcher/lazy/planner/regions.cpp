#include "dispatcher/lazy/planner/regions.h"

#include <algorithm>

#include "policies/fusible.h"
#include "support/invariant.h"

namespace dropcast::lazy {
namespace {

void insert_dimension(Region& region, int dim, int32_t size, int32_t stride) {
  codegen::Box& box = region.box;
  codegen::Extents& strides = region.of_root.strides;
  std::shift_right(box.sizes.begin() + dim, box.sizes.end(), 1);
  std::shift_right(strides.begin() + dim, strides.end(), 1);
  box.sizes[dim] = size;
  strides[dim] = stride;
  ++box.dims;
}

// Changes the last region, or adds another. False if that cannot help.
bool reshape_regions(std::vector<Region>& regions, const Obstacle& obstacle, size_t finished) {
  using Remedy = Obstacle::Remedy;
  const auto [remedy, node, dim, at] = obstacle;
  Region& region = regions.back();
  const int32_t stride = region.of_root.strides[dim];
  const size_t most_regions =
      kMostPiecesOfKernel + std::max(kMostPiecesOfKernel, static_cast<size_t>(node->inputs));
  if (remedy == Remedy::cut && finished + regions.size() < most_regions) {
    Region first = region;
    first.box.sizes[dim] = at;
    region.box.sizes[dim] -= at;
    region.of_root.offset += at * stride;
    regions.push_back(first);
    return true;
  }
  if (region.box.dims == codegen::kMaxDims) return false;
  if (remedy == Remedy::split) {
    insert_dimension(region, dim, region.box.sizes[dim] / at, stride * at);
    region.box.sizes[dim + 1] = at;
  } else if (remedy == Remedy::add_row) {
    insert_dimension(region, region.box.dims, at, 0);
    region.box.has_rows = true;
  }
  return remedy == Remedy::split || remedy == Remedy::add_row;
}

}  // namespace

std::optional<RunFirst> trace(const Snapshot& snapshot, std::vector<Trace>& traces) {
  const Node& root = snapshot.nodes.back();
  std::vector<Region> regions{{root.box, {0, strides_within(root.box)}}};
  while (!regions.empty()) {
    const std::optional<Obstacle> obstacle =
        trace_region(snapshot, regions.back(), traces.emplace_back());
    if (!obstacle) {
      regions.pop_back();
      continue;
    }
    traces.pop_back();
    if (reshape_regions(regions, *obstacle, traces.size())) continue;
    if (obstacle->node != &root) return RunFirst{snapshot.index_of(*obstacle->node)};
    // The root's own pieces can always be cut once its operands have stopped reshaping the box.
    const std::span<const Input> inputs = snapshot.inputs_of(root);
    const auto pending = std::ranges::find_if(inputs, [&](const Input& each) {
      return each.node != kNoNode && snapshot.nodes[each.node].is_pending();
    });
    DROPCAST_ASSERT(pending != inputs.end());
    return RunFirst{pending->node};
  }
  return std::nullopt;
}

}  // namespace dropcast::lazy
