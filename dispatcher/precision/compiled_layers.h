// Note [The guard in compiled code]
//
// A compiler traces GPT-2's head on fake tensors, which have no values to check. Its graph then
// runs without calling the layer at all.
//
// So Python runs Dynamo's graph uncompiled beforehand, and at rare later calls: see Note [Dry
// runs]. It says which node is running, and the guard checks that node's layers as it would any. A
// node whose layers have climbed is marked with its rung in a copy of the graph. While a mark is
// traced, the guard takes that rung. Marks are part of the graph, and so of the compiler's keys.
//
// - What is learnt of one model does not change another's results: a graph serves all modules of
//   its class, so each set of weights has its own marks.
// - A layer's record stays with its parameter, so eager and compiled calls learn from each other.
// - Marks change only where no checkpoint can notice.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "dispatcher/precision/layer_record.h"

namespace dropcast::precision {

// A call in a graph that may run layers.
class CompiledNode {
 public:
  CompiledNode(SourceLine line, std::string module, bool is_ruled)
      : line_(line), module_(std::move(module)), is_ruled_(is_ruled) {}

  // Whether a rule for its line or its module goes before the guard.
  bool is_ruled() const { return is_ruled_; }
  const Site& site(std::string_view lasting_operator_name) const;

  // That of the call's parameter, or else the node's own.
  std::shared_ptr<LayerRecord> record_for(const Call& call);
  void add(const std::shared_ptr<LayerRecord>& record);
  // The highest that any of its layers needs.
  Rung rung();

 private:
  const SourceLine line_;
  const std::string module_;
  const bool is_ruled_;
  const std::shared_ptr<LayerRecord> own_ = std::make_shared<LayerRecord>(/*is_of_line=*/false);
  std::mutex mutex_;
  std::vector<std::shared_ptr<LayerRecord>> records_{own_};
};

// The rungs of the nodes that have climbed, by their numbers.
using Marks = std::map<int64_t, Rung>;

// A graph with one set of weights.
class CompiledModel {
 public:
  // The number of the model, which is made at its first call.
  static int64_t find(int64_t graph, at::TensorList weights);
  // It lives until its graph is forgotten.
  static CompiledModel& numbered(int64_t number);
  static void forget_graph(int64_t graph);

  // Does nothing if the node is known.
  void add_node(int64_t number, std::shared_ptr<CompiledNode> node);
  std::shared_ptr<CompiledNode> node(int64_t number);

  // Counts a call that could be checked.
  bool is_due_for_a_check(at::TensorList weights);
  // What the layers need now.
  Marks needs();
  // For a call that is about to run.
  Marks decide();

 private:
  std::mutex mutex_;
  std::map<int64_t, std::shared_ptr<CompiledNode>> nodes_;
  CheckSchedule schedule_;
  std::optional<uint64_t> climbs_seen_;
  Marks needs_;
  std::optional<SteadyChoice<Marks>> choice_;
  Marks latest_;
};

}  // namespace dropcast::precision
