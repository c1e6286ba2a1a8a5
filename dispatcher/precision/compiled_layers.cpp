#include "dispatcher/precision/compiled_layers.h"

#include <algorithm>

#include "dispatcher/state/captures.h"
#include "dispatcher/torch/raw_tensor.h"
#include "support/forks.h"

namespace dropcast::precision {
namespace {

// Unlike a weight's address, a record that is held here cannot pass to another model.
using WeightRecords = std::vector<std::shared_ptr<LayerRecord>>;

struct CompiledModels {
  ForkSafeMutex mutex;
  std::map<int64_t, std::map<WeightRecords, int64_t>> numbers_by_graph;
  std::map<int64_t, CompiledModel> by_number;
  int64_t count = 0;
};

// A forked child goes on calling its parent's graphs.
CompiledModels& compiled_models() {
  static auto* const models = new CompiledModels;
  return *models;
}

}  // namespace

const Site& CompiledNode::site(std::string_view lasting_operator_name) const {
  return site_at(line_, lasting_operator_name, module_);
}

std::shared_ptr<LayerRecord> CompiledNode::record_for(const Call& call) {
  const std::shared_ptr<LayerRecord> record = LayerRecord::of_parameter(call);
  add(record);
  return record ? record : own_;
}

void CompiledNode::add(const std::shared_ptr<LayerRecord>& record) {
  const std::lock_guard lock(mutex_);
  if (record && std::ranges::count(records_, record) == 0) records_.push_back(record);
}

Rung CompiledNode::rung() {
  const std::lock_guard lock(mutex_);
  Rung highest = Rung::lowered;
  for (const auto& record : records_) highest = std::max(highest, record->needed());
  // A weight that is made anew for each call leaves a record that nothing else holds.
  std::erase_if(records_, [&](const auto& record) {
    return record.use_count() == 1 && (highest == Rung::lowered || record->needed() < highest);
  });
  return is_ruled_ ? Rung::lowered : highest;
}

int64_t CompiledModel::find(int64_t graph, at::TensorList weights) {
  WeightRecords records;
  records.reserve(weights.size());
  for (const at::Tensor& weight : weights) records.push_back(LayerRecord::of_weight(weight));
  CompiledModels& all = compiled_models();
  const std::lock_guard lock(all.mutex);
  const auto [entry, is_new] =
      all.numbers_by_graph[graph].try_emplace(std::move(records), all.count);
  if (is_new) all.by_number.try_emplace(all.count++);
  return entry->second;
}

CompiledModel& CompiledModel::numbered(int64_t number) {
  const std::lock_guard lock(compiled_models().mutex);
  return compiled_models().by_number.at(number);
}

void CompiledModel::forget_graph(int64_t graph) {
  CompiledModels& all = compiled_models();
  const std::lock_guard lock(all.mutex);
  for (const auto& [weights, number] : all.numbers_by_graph[graph]) all.by_number.erase(number);
  all.numbers_by_graph.erase(graph);
}

void CompiledModel::add_node(int64_t number, std::shared_ptr<CompiledNode> node) {
  const std::lock_guard lock(mutex_);
  nodes_.emplace(number, std::move(node));
  climbs_seen_.reset();
}

std::shared_ptr<CompiledNode> CompiledModel::node(int64_t number) {
  const std::lock_guard lock(mutex_);
  climbs_seen_.reset();  // the node may meet a layer that climbed long ago
  return nodes_.at(number);
}

bool CompiledModel::is_due_for_a_check(at::TensorList weights) {
  uint64_t versions = 0;
  for (const at::Tensor& weight : weights) versions += version_of(weight);
  const std::lock_guard lock(mutex_);
  return schedule_.is_due(versions);
}

Marks CompiledModel::needs() {
  const std::lock_guard lock(mutex_);
  if (const uint64_t climbs = count_of_climbs(); std::exchange(climbs_seen_, climbs) != climbs) {
    for (const auto& [number, node] : nodes_) {
      if (const Rung rung = node->rung(); rung != Rung::lowered) needs_[number] = rung;
    }
  }
  return needs_;
}

Marks CompiledModel::decide() {
  Marks wanted = needs();
  const std::lock_guard lock(mutex_);
  // A reentrant checkpoint's graph with gradients runs only in backward passes.
  if (internals::backward_pass_id() >= 0 && !saved_tensors_are_hooked()) return wanted;
  // Other marks would have to be compiled, which a capture does not allow.
  if (choice_ && is_any_capture_under_way()) return latest_;
  if (!choice_) choice_.emplace(wanted);
  latest_ = choice_->decide(std::move(wanted));
  choice_->note_call();
  return latest_;
}

}  // namespace dropcast::precision
