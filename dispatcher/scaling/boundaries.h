// Nodes that stand, for one pass, on each edge between scaled gradients and true ones.
#pragma once

#include <functional>
#include <vector>

#include "dispatcher/scaling/graph.h"

namespace dropcast::scaling {

// Changes to a graph that are undone when this dies.
class Rewiring {
 public:
  Rewiring() = default;
  Rewiring(const Rewiring&) = delete;
  Rewiring& operator=(const Rewiring&) = delete;
  ~Rewiring();

  // Points `edge`, which is one of `owner`'s or else a root, at `target`.
  void redirect(Node* owner, Edge& edge, Edge target);
  void on_undo(std::function<void()> action) { undo_actions_.push_back(std::move(action)); }

  Edges roots;  // to run from

 private:
  std::vector<std::pair<Edge*, Edge>> former_edges_;
  std::vector<std::function<void()>> undo_actions_;
};

// Makes the graph run at `graph.scaling`. `wanted` has the edges whose gradients were asked for, or
// none if all leaves' were.
void wire_for_pass(Rewiring& wiring, const Graph& graph, const Edges& roots, const Edges& wanted,
                   bool creates_graph);

// Where a trial ends, and its gradients can be captured.
struct TrialEnds {
  Edges at_leaves;
  Edges leaves;  // those that they stand for
  Edges at_cuts;
};

// Makes the graph run at `scale` with no effect on the job: it ends before each leaf, and is cut
// before each node that cannot run twice.
TrialEnds wire_for_trial(Rewiring& wiring, const Graph& graph, const Edges& roots,
                         const Edges& wanted, double scale);

// A root that takes any CPU scalar, and hands each leaf its gradient.
Edge delivery_to(Rewiring& wiring, const Edges& leaves, std::vector<at::Tensor> true_gradients);

// The dtype in which a leaf or Function gets its true gradient.
Dtype true_dtype_at(const Edge& edge, Kind kind);

}  // namespace dropcast::scaling
