#include "dispatcher/scaling/boundaries.h"

#include <ATen/ops/empty.h>

#include <algorithm>
#include <limits>

#include "dispatcher/internals/marks.h"
#include "dispatcher/scaling/hooks.h"
#include "kernels/autograd.h"

namespace dropcast::scaling {
namespace {

using torch::autograd::InputMetadata;
using torch::autograd::variable_list;

// Leaves share a node, and so a launch, up to this size. More would hold back DDP's reductions.
constexpr int64_t kBucketElements = int64_t{1} << 23;

const InputMetadata& metadata_at(const Edge& edge) {
  return edge.function->input_metadata(edge.input_nr);
}

Dtype dtype_at(const Edge& edge) {
  return metadata_at(edge).dtype().toScalarType();
}

class Boundary final : public Node {
 public:
  // Like a leaf, it runs as soon as it can, which keeps the other nodes in their order.
  Boundary() : Node(std::numeric_limits<uint64_t>::max()) {}

  // An input that is like `target`'s, but for its dtype.
  uint32_t add_input(const Edge& target, Dtype dtype) {
    input_metadata_.emplace_back(metadata_at(target)).set_grad_dtype(dtype);
    return num_inputs() - 1;
  }
  void add_output(const Edge& target, Dtype dtype) {
    add_next_edge(target);
    dtypes_.push_back(dtype);
  }
  std::string name() const override { return "DropcastLossScaleBackward"; }

  double factor = 1;
  Scaling checking;  // has flags at leaves alone
  // A graph that was built during the pass may still lead here. The node then passes things on.
  std::atomic<bool> is_retired{false};

 private:
  variable_list apply(variable_list&& gradients) override {
    if (is_retired) return std::move(gradients);
    if (checking.flags != nullptr) {
      kernels::unscale(gradients, dtypes_, factor, checking.replacement, *checking.flags);
    } else {
      gradients[0] = kernels::scaled(gradients[0], factor, dtypes_[0]);
    }
    return std::move(gradients);
  }

  std::vector<Dtype> dtypes_;
};

class Delivery final : public Node {
 public:
  std::string name() const override { return "DropcastLossScaleBackward"; }
  variable_list gradients;

 private:
  // By moving, so that leaves can keep the tensors without a copy.
  variable_list apply(variable_list&& /*seed*/) override { return std::move(gradients); }
};

// An edge that has to be redirected.
struct Use {
  Node* owner;  // null for a root
  Edge* edge;
};

// All the uses of one target, whose gradients are summed before they cross.
struct Crossing {
  Edge target;
  c10::SmallVector<Use, 1> uses;
  uint64_t last_to_run = std::numeric_limits<uint64_t>::max();
};

// The edges that `selects`, which is told whether the edge carries a scaled gradient.
template <typename Selects>
std::vector<Crossing> crossings(Rewiring& wiring, const Graph& graph, const Selects& selects) {
  std::vector<Crossing> found;
  ska::flat_hash_map<Edge, size_t> positions;
  const auto visit = [&](Node* owner, Edge& edge, bool carries_scaled) {
    if (!edge.is_valid() || !selects(carries_scaled, edge)) return;
    const auto [position, is_new] = positions.emplace(edge, found.size());
    if (is_new) found.push_back({edge, {}});
    Crossing& crossing = found[position->second];
    crossing.uses.push_back({owner, &edge});
    if (owner != nullptr)
      crossing.last_to_run = std::min(crossing.last_to_run, owner->sequence_nr());
  };
  for (Edge& root : wiring.roots) visit(nullptr, root, false);
  for (Node* node : graph.nodes) {
    const bool scales = is_scaled(graph.kind_of(*node));
    for (Edge& edge : node->next_edges()) visit(node, edge, scales);
  }
  return found;
}

void redirect(Rewiring& wiring, const Crossing& crossing, const Edge& target) {
  for (const Use& use : crossing.uses) wiring.redirect(use.owner, *use.edge, target);
}

auto make_boundary(Rewiring& wiring, double factor) {
  auto boundary = kernels::make_node<Boundary>();
  boundary->factor = factor;
  wiring.on_undo([boundary] { boundary->is_retired = true; });
  return boundary;
}

Edge scaling_edge_to(Rewiring& wiring, const Edge& target, double scale) {
  const auto boundary = make_boundary(wiring, scale);
  boundary->add_output(target, dtype_at(target));
  return {boundary, boundary->add_input(target, dtype_of_true_gradient(dtype_at(target)))};
}

// The engine would otherwise round the gradient to the tensor's fp16.
void admit_true_gradient(Rewiring& wiring, const Edge& edge, Kind kind) {
  InputMetadata& metadata = edge.function->mutable_input_metadata(edge.input_nr);
  if (metadata.grad_dtype() != Dtype::Half || true_dtype_at(edge, kind) == Dtype::Half) return;
  metadata.set_grad_dtype(Dtype::Float);
  wiring.on_undo([&metadata] { metadata.set_grad_dtype(Dtype::Half); });
}

class IsWanted {
 public:
  explicit IsWanted(const Edges& wanted) {
    for (const Edge& edge : wanted) nodes_.insert(edge.function.get());
  }
  bool operator()(const Edge& leaf) const {
    return nodes_.empty() || nodes_.count(leaf.function.get()) != 0;
  }

 private:
  ska::flat_hash_set<const Node*> nodes_;
};

int64_t elements_at(const Edge& leaf) {
  return tensor_of_leaf(*leaf.function).numel();
}

void unscale_at_leaves(Rewiring& wiring, const Scaling& scaling, std::vector<Crossing> leaves,
                       int64_t bucket_elements) {
  std::stable_sort(leaves.begin(), leaves.end(), [](const Crossing& a, const Crossing& b) {
    return a.last_to_run > b.last_to_run;
  });
  for (auto next = leaves.begin(); next != leaves.end();) {
    const auto bucket = make_boundary(wiring, 1 / scaling.scale);
    bucket->checking = scaling;
    const c10::Stream stream = metadata_at(next->target).stream();
    int64_t elements = 0;
    do {
      const Edge& leaf = next->target;
      bucket->add_output(leaf, true_dtype_at(leaf, Kind::leaf));
      redirect(wiring, *next, {bucket, bucket->add_input(leaf, dtype_at(leaf))});
      elements += elements_at(leaf);
    } while (++next != leaves.end() && elements < bucket_elements &&
             metadata_at(next->target).stream() == stream);
  }
}

}  // namespace

Rewiring::~Rewiring() {
  for (const auto& action : undo_actions_) action();
  for (auto former = former_edges_.rbegin(); former != former_edges_.rend(); ++former) {
    *former->first = std::move(former->second);
  }
}

void Rewiring::redirect(Node* owner, Edge& edge, Edge target) {
  if (Node* const wrapped = owner == nullptr ? nullptr : wrapped_node(*owner)) {
    const auto index = &edge - owner->next_edges().data();
    if (index > 0) redirect(nullptr, wrapped->next_edges()[index], target);
    // Running the wrapper may free what it wraps.
    on_undo([kept = wrapped->getptr()] {});
  }
  former_edges_.emplace_back(&edge, std::exchange(edge, std::move(target)));
}

Dtype true_dtype_at(const Edge& edge, Kind kind) {
  const bool is_own_leaf =
      kind == Kind::leaf && !internals::is_lowered(tensor_of_leaf(*edge.function));
  return is_own_leaf ? dtype_at(edge) : dtype_of_true_gradient(dtype_at(edge));
}

void wire_for_pass(Rewiring& wiring, const Graph& graph, const Edges& roots, const Edges& wanted,
                   bool creates_graph) {
  wiring.roots = roots;
  // The job's code may read a leaf's gradient during the pass, or start a pass of its own.
  const bool shares_nodes = !graph.has_functions && !graph.has_hooks && !creates_graph;
  const IsWanted is_wanted(shares_nodes ? wanted : Edges());
  const auto kind_at = [&](const Edge& edge) { return graph.kind_of(*edge.function); };
  const auto into_scaled = crossings(wiring, graph, [&](bool scaled, const Edge& edge) {
    return !scaled && is_scaled(kind_at(edge));
  });
  const auto into_functions = crossings(wiring, graph, [&](bool scaled, const Edge& edge) {
    return scaled && kind_at(edge) == Kind::function;
  });
  auto into_leaves = crossings(wiring, graph, [&](bool scaled, const Edge& edge) {
    return scaled && kind_at(edge) == Kind::leaf && is_wanted(edge);
  });
  // These need no unscaling, but may hold an overflow from before the Function.
  auto between_true_ends = crossings(wiring, graph, [&](bool scaled, const Edge& edge) {
    return !scaled && kind_at(edge) == Kind::leaf && is_wanted(edge);
  });

  for (const auto* each : {&into_leaves, &between_true_ends}) {
    for (const Crossing& leaf : *each) admit_true_gradient(wiring, leaf.target, Kind::leaf);
  }
  for (Node* node : graph.nodes) {
    if (graph.kind_of(*node) != Kind::function) continue;
    wiring.on_undo(internals::mark_true_gradients(*node));
    for (uint32_t i = 0; i < node->num_inputs(); ++i) {
      if (node->input_metadata(i).was_default_constructed()) continue;
      admit_true_gradient(wiring, {node->getptr(), i}, Kind::function);
    }
  }

  const Scaling& scaling = graph.scaling;
  for (const Crossing& each : into_scaled) {
    redirect(wiring, each, scaling_edge_to(wiring, each.target, scaling.scale));
  }
  for (const Crossing& each : into_functions) {
    const auto boundary = make_boundary(wiring, 1 / scaling.scale);
    boundary->add_output(each.target, true_dtype_at(each.target, Kind::function));
    redirect(wiring, each, {boundary, boundary->add_input(each.target, dtype_at(each.target))});
  }
  for (const Crossing& each : between_true_ends) {
    const auto boundary = make_boundary(wiring, 1);
    boundary->checking = scaling;
    const Dtype dtype = true_dtype_at(each.target, Kind::leaf);
    boundary->add_output(each.target, dtype);
    redirect(wiring, each, {boundary, boundary->add_input(each.target, dtype)});
  }
  unscale_at_leaves(wiring, scaling, std::move(into_leaves), shares_nodes ? kBucketElements : 0);
}

TrialEnds wire_for_trial(Rewiring& wiring, const Graph& graph, const Edges& roots,
                         const Edges& wanted, double scale) {
  wiring.roots = roots;
  const IsWanted is_wanted(wanted);
  const auto last_edges = crossings(wiring, graph, [&](bool /*scaled*/, const Edge& edge) {
    return graph.kind_of(*edge.function) != Kind::formula;
  });
  TrialEnds ends;
  for (const Crossing& each : last_edges) {
    const auto end = kernels::make_node<Boundary>();
    const Edge captured{end, end->add_input(each.target, dtype_at(each.target))};
    redirect(wiring, each, captured);
    if (graph.kind_of(*each.target.function) != Kind::leaf) {
      ends.at_cuts.push_back(captured);
    } else if (is_wanted(each.target)) {
      ends.at_leaves.push_back(captured);
      ends.leaves.push_back(each.target);
    }
  }
  for (Edge& root : wiring.roots) {
    wiring.redirect(nullptr, root, scaling_edge_to(wiring, root, scale));
  }
  return ends;
}

Edge delivery_to(Rewiring& wiring, const Edges& leaves, std::vector<at::Tensor> true_gradients) {
  const auto delivery = kernels::make_node<Delivery>();
  delivery->gradients = std::move(true_gradients);
  for (const Edge& leaf : leaves) {
    admit_true_gradient(wiring, leaf, Kind::leaf);
    delivery->add_next_edge(leaf);
  }
  return {delivery, delivery->add_input_metadata(at::empty({}))};
}

}  // namespace dropcast::scaling
