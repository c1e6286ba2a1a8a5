#include "dispatcher/lazy/planner/planner.h"

#include "dispatcher/lazy/planner/regions.h"
#include "dispatcher/lazy/planner/stores.h"
#include "kernels/codegen/variant.h"

namespace dropcast::lazy {
namespace {

std::optional<Schedule> match_product(const Snapshot& snapshot) {
  const NodeIndex root = snapshot.root();
  const Node& result = snapshot.nodes[root];
  if (!is_result_of_product(snapshot, result)) return std::nullopt;
  const NodeIndex index = result.is<MatrixProduct>() ? root : snapshot.inputs_of(result)[0].node;
  const Node& node = snapshot.nodes[index];
  ProductLaunch launch{.product = node.as<MatrixProduct>(),
                       .box = node.box,
                       .operands = {},
                       .result_slot = result.address,
                       .rectifies = index != root};
  for (const Input& input : snapshot.inputs_of(node)) {
    launch.operands.push_back({snapshot.nodes[input.node].address, input.type, input.view});
  }
  Schedule schedule{
      {std::move(launch)}, std::vector(snapshot.nodes.size(), Fate::untouched), {root}};
  schedule.fates[index] = Fate::fused;
  schedule.fates[root] = Fate::stored;
  return schedule;
}

// A kernel is chosen by its buffers' alignments, so each gets the worst address that its slot
// allows.
void lower(const Snapshot& snapshot, const Trace& trace, KernelLaunch& launch) {
  launch.tape = trace.tape;
  launch.word_slots.assign(trace.word_slots.begin(), trace.word_slots.end());
  for (int i = 0; i < trace.buffer_slots.size(); ++i) {
    codegen::Buffer& buffer = launch.tape.buffers[i];
    const int32_t slot = trace.buffer_slots[i];
    launch.buffers.push_back({slot, static_cast<int64_t>(buffer.address) * size_of(buffer.type)});
    if (slot != KernelLaunch::kNoSlot)
      buffer.address = snapshot.alignments[slot] + launch.buffers.back().offset;
  }
  arrange_dimensions(launch.tape);
  if (snapshot.is_on_gpu) launch.prepared.emplace(launch.tape);
}

}  // namespace

Decision plan(const Snapshot& snapshot) {
  if (std::optional<Schedule> product = match_product(snapshot)) return *std::move(product);
  std::vector<Trace> traces;
  if (const std::optional<RunFirst> first = trace(snapshot, traces)) return *first;
  const Stores stores = choose_stores(snapshot, traces);
  if (const std::optional<RunFirst> first = find_overwritten_read(snapshot, traces, stores))
    return *first;
  Schedule schedule{{}, stores.fates, stores.stored};
  schedule.launches.reserve(traces.size());
  for (const Trace& each : traces) {
    lower(snapshot, each, std::get<KernelLaunch>(schedule.launches.emplace_back()));
  }
  return schedule;
}

}  // namespace dropcast::lazy
