#include "dispatcher/precision/passes.h"

#include <c10/util/flat_hash_map.h>

#include <algorithm>
#include <mutex>

#include "dispatcher/precision/scaled_node.h"
#include "dispatcher/state/job.h"
#include "dispatcher/state/options.h"
#include "dispatcher/state/process_mode.h"
#include "dispatcher/state/scopes.h"
#include "dispatcher/torch/autograd_nodes.h"
#include "dispatcher/torch/marks.h"
#include "dispatcher/torch/python_class.h"
#include "policies/scaling.h"
#include "support/forks.h"

namespace dropcast::scaling {
namespace {

using torch::autograd::Edge;
using torch::autograd::Node;

struct ScaledByJob final : internals::NodeMark {};

// Threads may run passes over the same nodes.
struct Preparing : std::mutex {};

std::vector<Node*> nodes_behind(const std::vector<Edge>& roots) {
  std::vector<Node*> nodes;
  ska::flat_hash_set<const Node*> met;
  const auto reach = [&](const std::vector<Edge>& edges) {
    for (const Edge& edge : edges) {
      Node* const node = edge.function.get();
      if (node != nullptr && met.insert(node).second) nodes.push_back(node);
    }
  };
  reach(roots);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows
  for (size_t i = 0; i < nodes.size(); ++i) reach(nodes[i]->next_edges());
  return nodes;
}

// A Function's layers, as a reentrant checkpoint's, are not in the graph.
bool comes_from_fp16_scope(const Node* node) {
  return is_of_fp16_layer(*node) ||
         (internals::is_custom_function(*node) &&
          mode_of_node({node->thread_id(), node->sequence_nr()}).is_fp16());
}

void prepare(Node& node) {
  if (const at::Tensor* const leaf = internals::tensor_of_leaf(node)) {
    // A reentrant checkpoint makes leaves of its inputs.
    if (is_activation(internals::lineage_of(*leaf)) &&
        internals::python_class_of(*leaf) != "Parameter") {
      internals::admit_fp32_gradients(node);
    }
    return;
  }
  const Node& formula = internals::formula_of(node);
  const bool is_function = internals::is_custom_function(formula);
  if (is_function && !takes_scaled_gradients(formula.name())) {
    internals::mark_true_gradients(node);
  } else if (internals::touches_fp16(node) &&
             (is_function || !takes_true_gradients(formula.name(), internals::is_on_cpu(node)))) {
    scale_around(node);
  }
  internals::keep_cast_from_rounding(node);
  internals::admit_fp32_gradients(node);
}

void prepare_graph(const std::vector<Edge>& roots, bool is_fp16) {
  const std::lock_guard lock(per_process<Preparing>());
  const std::vector<Node*> nodes = nodes_behind(roots);
  const auto is_scaled_by_job = [](const Node* node) {
    return internals::find_pre_hook<ScaledByJob>(*node) != nullptr;
  };
  // The job's scaler cannot serve a layer whose factors it does not see.
  const bool is_needed =
      std::ranges::any_of(nodes, [](const Node* node) { return has_scaled_operands(*node); });
  const bool is_wanted = (is_fp16 || std::ranges::any_of(nodes, comes_from_fp16_scope)) &&
                         std::ranges::none_of(nodes, is_scaled_by_job);
  if (!is_needed && !is_wanted) return;
  for (Node* const node : nodes) prepare(*node);
}

}  // namespace

void prepare_pass(const std::vector<Edge>& roots) {
  if (!Job::knows(Fact::has_had_fp16)) return;
  const bool is_fp16 = thread_mode().is_fp16();
  if (options().scales_loss &&
      (is_fp16 || Job::knows(Fact::uses_scopes) || Job::knows(Fact::scales_operands))) {
    prepare_graph(roots, is_fp16);
  }
}

void note_scaled_by_job(const at::Tensor& loss) {
  if (const auto& node = loss.grad_fn()) node->add_pre_hook(std::make_unique<ScaledByJob>());
}

}  // namespace dropcast::scaling
