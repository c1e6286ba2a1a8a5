#include "dispatcher/scaling/graph.h"

#include <torch/csrc/autograd/functions/accumulate_grad.h>
#include <torch/csrc/autograd/functions/tensor.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <typeinfo>

#include "dispatcher/state/job.h"
#include "kernels/forks.h"
#include "kernels/layout.h"
#include "kernels/raw_tensor.h"
#include "policies/loss_scale.h"

namespace dropcast::scaling {
namespace {

namespace autograd = torch::autograd;

struct LiveGraphs {
  std::mutex mutex;
  std::condition_variable one_ended;
  std::vector<const Graph*> graphs;
};

// Other threads' passes never end in a forked child.
LiveGraphs& live() {
  return kernels::per_process<LiveGraphs>();
}

bool has_hook(Node& node) {
  return !node.tensor_pre_hooks().empty() || !node.retains_grad_hooks().empty() ||
         !node.pre_hooks().empty() || !std::ranges::all_of(node.post_hooks(), [](const auto& hook) {
           return kernels::only_passes_layout(*hook);
         });
}

bool is_checkable(const at::Tensor& leaf) {
  const bool is_sparse = leaf.layout() != c10::kStrided && leaf.layout() != c10::kMkldnn;
  return kernels::only_ordinary(leaf.key_set()) ||
         (is_sparse && !leaf.key_set().has(c10::DispatchKey::Python)) || leaf.is_conj();
}

Kind classify(const Node& node) {
  if (typeid(node) == typeid(autograd::AccumulateGrad)) return Kind::leaf;
  if (internals::is_custom_function(node)) {
    return takes_scaled_gradients(node.name()) ? Kind::opaque : Kind::function;
  }
  const Node* const wrapped = wrapped_node(node);
  const bool runs_foreign_code =
      (wrapped != nullptr && internals::is_custom_function(*wrapped)) ||
      internals::may_have_hooked_tensors({node.thread_id(), node.sequence_nr()});
  return runs_foreign_code ? Kind::opaque : Kind::formula;
}

}  // namespace

Graph::Graph(const Edges& roots, bool is_nested) {
  const bool lacks_weights = Job::knows(Fact::frees_weights);
  std::unique_lock lock(live().mutex);
  // The wait with no time limit needs libstdc++ 12, and conda's is often older.
  while (!dtypes(roots, is_nested)) live().one_ended.wait_for(lock, std::chrono::hours(1));
  if (lacks_weights && has_hooks) close_from_first_hook();
  live().graphs.push_back(this);
}

Graph::~Graph() {
  const std::lock_guard lock(live().mutex);
  std::erase(live().graphs, this);
  live().one_ended.notify_all();
}

// False if another thread's pass has one of the nodes.
bool Graph::dtypes(const Edges& roots, bool is_nested) {
  kinds_.clear();
  nodes.clear();
  leaves.clear();
  const auto reach = [&](const Edge& edge) {
    Node* const node = edge.function.get();
    if (node == nullptr || kinds_.count(node) != 0) return true;
    for (const Graph* other : live().graphs) {
      const auto known = other->kinds_.find(node);
      if (known == other->kinds_.end() || known->second == Kind::leaf) continue;
      kinds_.insert(*known);
      return is_nested;
    }
    add(*node, classify(*node));
    return true;
  };
  bool is_free = std::all_of(roots.begin(), roots.end(), reach);
  for (size_t i = 0; is_free && i < nodes.size(); ++i) {
    const Edges& edges = nodes[i]->next_edges();
    is_free = std::all_of(edges.begin(), edges.end(), reach);
  }
  return is_free;
}

void Graph::add(Node& node, Kind kind) {
  kinds_.emplace(&node, kind);
  if (kind == Kind::leaf) {
    leaves.push_back(&tensor_of_leaf(node));
    has_odd_leaf = has_odd_leaf || !is_checkable(*leaves.back());
    has_reducer = has_reducer || !node.post_hooks().empty();
    return;
  }
  nodes.push_back(&node);
  // What a Function computes inside does not show in the graph.
  const bool is_custom = kind != Kind::formula && internals::is_custom_function(node);
  has_functions = has_functions || kind == Kind::function;
  has_opaque = has_opaque || kind == Kind::opaque;
  has_compiled_code = has_compiled_code || (is_custom && kind == Kind::opaque);
  has_hooks = has_hooks || (is_scaled(kind) && has_hook(node));
  for (uint32_t i = 0; i < node.num_inputs(); ++i) {
    const autograd::InputMetadata& input = node.input_metadata(i);
    const bool is_fp16 = input.dtype() == c10::kHalf;
    if (input.was_default_constructed() || !(is_fp16 || is_custom)) continue;
    (input.device().is_cuda() ? fp16_devices_.cuda : fp16_devices_.cpu) = true;
    if (is_fp16 || !an_fp16_node) an_fp16_node = {node.thread_id(), node.sequence_nr()};
  }
}

// FSDP's hooks bring freed weights back. A trial calls no hooks, so it must end where they begin.
void Graph::close_from_first_hook() {
  uint64_t first_to_run = 0;
  for (Node* node : nodes) {
    if (has_hook(*node)) first_to_run = std::max(first_to_run, node->sequence_nr());
  }
  for (const Node* node : nodes) {
    Kind& kind = kinds_[node];
    if (kind == Kind::formula && node->sequence_nr() <= first_to_run) kind = Kind::opaque;
  }
  has_opaque = true;
}

Kind Graph::kind_of(const Node& node) const {
  const auto known = kinds_.find(&node);
  return known != kinds_.end() ? known->second : classify(node);
}

bool Graph::has_formula(const Edge& edge) const {
  const auto known = kinds_.find(edge.function.get());
  return known != kinds_.end() && known->second == Kind::formula;
}

bool Graph::may_hold_fp16(Mode mode) const {
  return (fp16_devices_.cuda && mode.serves(c10::kCUDA)) ||
         (fp16_devices_.cpu && mode.serves(c10::kCPU));
}

std::optional<Scaling> Graph::scaling_around_true_gradients() {
  const auto running = autograd::get_current_node();
  const std::lock_guard lock(live().mutex);
  for (const Graph* graph : live().graphs) {
    const auto known = graph->kinds_.find(running.get());
    if (known != graph->kinds_.end() && !is_scaled(known->second) &&
        graph->scaling.flags != nullptr) {
      return graph->scaling;
    }
  }
  return std::nullopt;
}

const at::Tensor& tensor_of_leaf(const Node& leaf) {
  return static_cast<const autograd::AccumulateGrad&>(leaf).variable;
}

Node* wrapped_node(const Node& node) {
  return typeid(node) == typeid(autograd::CopySlices)
             ? static_cast<const autograd::CopySlices&>(node).fn.get()
             : nullptr;
}

}  // namespace dropcast::scaling
